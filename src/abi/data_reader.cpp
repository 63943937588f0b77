#include "data_reader.hpp"

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"
#include "word.hpp"

namespace ethidx::abi {
namespace {

/// A log may hold this many empty values, and one more for each byte of its data.
constexpr size_t spare_empty_values = 256;

size_t heads_size(const Type& type, size_t count) {
  if (type.is_array()) return count * type.element().head_size;
  size_t size = 0;
  for (const Type& component : type.children) size += component.head_size;
  return size;
}

}  // namespace

DataReader::DataReader(ByteView data, Fit fit, std::string* out, Cursor cursor)
    : data_(data), fit_(fit), out_(out), cursor_(cursor), claimed_(fit == Fit::tolerant ? data.size() : 0) {}

bool DataReader::claim(size_t start, size_t size) {
  if (start > data_.size() || size > data_.size() - start) return false;
  if (fit_ == Fit::canonical && start != cursor_.position) return false;
  cursor_.position = start + size;
  if (fit_ == Fit::canonical) return true;
  for (size_t i = start; i < cursor_.position; ++i) {
    if (claimed_[i]) return false;
    claimed_[i] = true;
  }
  return true;
}

bool DataReader::is_all_explained() const {
  if (fit_ == Fit::canonical) return cursor_.position == data_.size();
  for (size_t i = 0; i < data_.size(); ++i) {
    if (!claimed_[i] && data_[i] != 0) return false;
  }
  return true;
}

bool DataReader::read_parameter(const Type& type, size_t head) {
  return read_member(type, 0, head, false);
}

bool DataReader::read_member(const Type& type, size_t base, size_t head, bool in_json) {
  if (type.head_size == 0 && ++cursor_.empty_values > spare_empty_values + data_.size()) return false;
  if (!type.dynamic) return read_value(type, head, in_json);
  const auto offset = read_size(word_at(data_, head));
  return offset && read_value(type, base + *offset, in_json);
}

bool DataReader::read_value(const Type& type, size_t start, bool in_json) {
  switch (type.kind) {
    case Kind::bytes:
    case Kind::string: return read_bytes(type, start, in_json);
    case Kind::tuple: return read_members(type, start, type.children.size());
    case Kind::fixed_array: return read_members(type, start, type.length);
    case Kind::array: {
      const auto length = claim_length(start);
      return length && read_members(type, start + word_size, *length);
    }
    default: return read_word(type, start, in_json);
  }
}

bool DataReader::read_word(const Type& type, size_t start, bool in_json) {
  const Word word = word_at(data_, start);
  if (!is_clean(type, word)) return false;
  if (out_ == nullptr) return true;
  const bool quoted = in_json && type.kind != Kind::boolean;
  if (quoted) write('"');
  append_word(*out_, type, word);
  if (quoted) write('"');
  return true;
}

bool DataReader::read_bytes(const Type& type, size_t start, bool in_json) {
  const auto length = claim_length(start);
  if (!length) return false;
  // A tolerant reader leaves the padding unclaimed: it may be missing, but what there is must be zero.
  const size_t padding = fit_ == Fit::canonical ? (word_size - *length % word_size) % word_size : 0;
  if (!claim(start + word_size, *length + padding)) return false;
  const ByteView padded = data_.subspan(start + word_size, *length + padding);
  if (!is_zero(padded.last(padding))) return false;
  if (out_ != nullptr) write_bytes(type, padded.first(*length), in_json);
  return true;
}

bool DataReader::read_members(const Type& type, size_t start, size_t count) {
  // A static value lies inside a head that is already claimed.
  if (type.dynamic && !claim(start, heads_size(type, count))) return false;
  write('[');
  for (size_t i = 0, head = start; i < count; ++i) {
    const Type& member = type.is_array() ? type.element() : type.children[i];
    if (i > 0) write(',');
    if (!read_member(member, start, head, true)) return false;
    head += member.head_size;
  }
  write(']');
  return true;
}

std::optional<size_t> DataReader::claim_length(size_t start) {
  return claim(start, word_size) ? read_size(word_at(data_, start)) : std::nullopt;
}

void DataReader::write_bytes(const Type& type, ByteView bytes, bool in_json) {
  if (type.kind == Kind::bytes) {
    if (in_json) write('"');
    append_hex(*out_, bytes);
    if (in_json) write('"');
  } else if (in_json) {
    std::string clean;
    append_clean_utf8(clean, as_text(bytes));
    append_json_string(*out_, clean);
  } else {
    append_clean_utf8(*out_, as_text(bytes));
  }
}

void DataReader::write(char mark) {
  if (out_ != nullptr) *out_ += mark;
}

}  // namespace ethidx::abi
