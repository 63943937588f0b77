#include "thrift.hpp"

#include <utility>

namespace ethidx::outputs {

void append_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

// No two fields that are written lie more than 15 apart, so the short form always serves.
void ThriftWriter::field(int id, uint8_t type) {
  out_ += static_cast<char>((id - std::exchange(last_ids_.back(), id)) << 4 | type);
}

void ThriftWriter::item(int64_t value) {
  append_varint(out_, static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
}

void ThriftWriter::item(std::string_view bytes) {
  append_varint(out_, bytes.size());
  out_ += bytes;
}

void ThriftWriter::i32(int id, int64_t value) {
  field(id, i32_type);
  item(value);
}

void ThriftWriter::i64(int id, int64_t value) {
  field(id, i64_type);
  item(value);
}

void ThriftWriter::binary(int id, std::string_view bytes) {
  field(id, binary_type);
  item(bytes);
}

void ThriftWriter::begin(int id) {
  field(id, struct_type);
  begin_item();
}

void ThriftWriter::end() {
  out_ += '\0';
  last_ids_.pop_back();
}

void ThriftWriter::list(int id, Type of, size_t size) {
  constexpr uint8_t list_type = 9;
  constexpr size_t long_list = 15;
  field(id, list_type);
  out_ += static_cast<char>(std::min(size, long_list) << 4 | of);
  if (size >= long_list) append_varint(out_, size);
}

}  // namespace ethidx::outputs
