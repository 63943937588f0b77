#include "ethidx/pg/copy_buffer.hpp"

namespace ethidx::pg {

void CopyBuffer::jsonb(std::string_view json) {
  constexpr char version = 1;
  length(1 + json.size());
  bytes_ += version;
  bytes_ += json;
}

// Its digits are in base 10,000.
void CopyBuffer::numeric(std::array<uint8_t, 32> number) {
  constexpr unsigned base = 10'000;
  std::array<uint16_t, 20> digits{};
  uint16_t count = 0;
  for (size_t first = 0; first < number.size();) {
    if (number[first] == 0) {
      ++first;
      continue;
    }
    unsigned rest = 0;
    for (uint8_t& byte : std::span(number).subspan(first)) {
      rest = rest << 8 | byte;
      byte = static_cast<uint8_t>(rest / base);
      rest %= base;
    }
    digits.at(count++) = static_cast<uint16_t>(rest);
  }
  const auto weight = static_cast<uint16_t>(std::max(count - 1, 0));
  const std::array<uint16_t, 4> head{count, weight, /*sign*/ 0, /*scale*/ 0};
  length((head.size() + count) * sizeof(uint16_t));
  for (const uint16_t word : head) put(__builtin_bswap16(word));
  while (count > 0) put(__builtin_bswap16(digits.at(--count)));
}

void CopyBuffer::integers(std::span<const int32_t> values) {
  constexpr uint32_t integer_oid = 23;
  const uint32_t dimensions = values.empty() ? 0 : 1;
  length((3 + 2 * size_t{dimensions} + 2 * values.size()) * sizeof(int32_t));
  for (const uint32_t word : {dimensions, /*nulls*/ 0U, integer_oid}) put(__builtin_bswap32(word));
  if (values.empty()) return;
  for (const uint32_t word : {static_cast<uint32_t>(values.size()), /*first index*/ 1U})
    put(__builtin_bswap32(word));
  for (const int32_t value : values) integer(value);
}

}  // namespace ethidx::pg
