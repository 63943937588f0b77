#include "ethidx/base/hex.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstring>

namespace ethidx {
namespace {

constexpr std::string_view digits = "0123456789abcdef";
constexpr uint8_t not_a_digit = 0xff;

constexpr auto digit_pairs = [] {
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {digits[byte / 16], digits[byte % 16]};
  return pairs;
}();

constexpr auto digit_values = [] {
  std::array<uint8_t, 256> values{};
  values.fill(not_a_digit);
  for (uint8_t value = 0; value < 16; ++value) values[static_cast<uint8_t>(digits[value])] = value;
  for (uint8_t value = 10; value < 16; ++value) values['A' + value - 10] = value;
  return values;
}();

bool has_prefix(std::string_view text) {
  return text.size() >= 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

}  // namespace

void append_hex(std::string& out, ByteView bytes) {
  const size_t start = out.size();
  out.resize(start + 2 + 2 * bytes.size());
  char* next = out.data() + start;
  *next++ = '0';
  *next++ = 'x';
  for (const uint8_t byte : bytes) {
    std::memcpy(next, digit_pairs[byte].data(), 2);
    next += 2;
  }
}

std::string to_hex(ByteView bytes) {
  std::string text;
  append_hex(text, bytes);
  return text;
}

bool read_hex(std::string_view text, std::span<uint8_t> out) {
  if (!has_prefix(text) || text.size() != 2 + 2 * out.size()) return false;
  const uint8_t* next = as_bytes(text).data() + 2;
  uint8_t seen = 0;
  for (uint8_t& byte : out) {
    const uint8_t high = digit_values[*next++];
    const uint8_t low = digit_values[*next++];
    seen |= high | low;
    byte = static_cast<uint8_t>(high << 4 | low);
  }
  return seen != not_a_digit;
}

std::optional<Bytes> parse_hex(std::string_view text) {
  if (!has_prefix(text)) return std::nullopt;
  Bytes bytes(text.size() / 2 - 1);
  if (!read_hex(text, bytes)) return std::nullopt;
  return bytes;
}

std::optional<int64_t> parse_quantity(std::string_view text) {
  if (!has_prefix(text)) return std::nullopt;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), number, 16);
  if (error != std::errc() || end != text.end() || number > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(number);
}

std::string to_quantity(int64_t number) {
  return fmt::format("{:#x}", number);
}

}  // namespace ethidx
