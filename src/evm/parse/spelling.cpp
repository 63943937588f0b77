#include "spelling.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

std::optional<Hash32> padded_word(std::string_view digits) {
  std::array<char, 2 + 2 * sizeof(Hash32)> padded{};
  if (digits.size() > 2 * sizeof(Hash32)) return std::nullopt;
  padded.fill('0');
  padded[1] = 'x';
  std::copy_backward(digits.begin(), digits.end(), padded.end());
  return parse_hex_as<Hash32>({padded.data(), padded.size()});
}

/// The digits of an address that has a chain's own prefix.
std::optional<std::string_view> after_own_prefix(std::string_view text) {
  constexpr size_t digits = 2 * sizeof(Address);
  constexpr size_t longest_prefix = 8;
  if (text.size() <= digits || text.size() > digits + longest_prefix) return std::nullopt;
  const std::string_view prefix = text.substr(0, text.size() - digits);
  const auto is_letter = [](char one) { return (one | ' ') >= 'a' && (one | ' ') <= 'z'; };
  // A prefix of hex digits alone would be part of a longer value.
  const bool is_prefix =
      std::ranges::all_of(prefix, [&](char one) { return is_letter(one) || one == ':'; }) &&
      prefix.find_first_not_of("abcdefABCDEF") != std::string_view::npos;
  return is_prefix ? std::optional(text.substr(prefix.size())) : std::nullopt;
}

}  // namespace

std::optional<int64_t> quantity_in(element json) {
  if (std::string_view text; json.get(text) == simdjson::SUCCESS) return parse_quantity(text);
  if (int64_t number = 0; json.get(number) == simdjson::SUCCESS && number >= 0) return number;
  return std::nullopt;
}

std::optional<Uint256> big_quantity_in(element json) {
  if (uint64_t small = 0; json.get(small) == simdjson::SUCCESS)
    return padded_word(fmt::format("{:x}", small));
  return word_in(json);
}

std::optional<Hash32> word_in(element json) {
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS) return std::nullopt;
  if (Hash32 word{}; read_hex(text, word)) return word;
  return text.starts_with("0x") ? padded_word(text.substr(2)) : std::nullopt;
}

std::optional<Address> address_in(element json) {
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS) return std::nullopt;
  Address address{};
  if (read_hex(text, address)) return address;
  const std::optional<std::string_view> digits = after_own_prefix(text);
  const std::optional<Hash32> word = digits ? padded_word(*digits) : word_in(json);
  if (!word) return std::nullopt;
  const auto padding = std::span(*word).first(sizeof(Hash32) - sizeof(Address));
  if (std::ranges::any_of(padding, [](uint8_t byte) { return byte != 0; })) return std::nullopt;
  std::ranges::copy(std::span(*word).last(sizeof(Address)), address.begin());
  return address;
}

std::optional<Bytes> bytes_in(element json) {
  if (json.is_null()) return Bytes();
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS) return std::nullopt;
  return text.empty() || text == "0x0" ? Bytes() : parse_hex(text);
}

std::optional<int64_t> seconds_in(element json) {
  // In seconds this is the year 5138, and in milliseconds 1973, so a real time tells its unit.
  constexpr int64_t beyond_any_date = 100'000'000'000;
  std::optional<int64_t> time = quantity_in(json);
  while (time && *time >= beyond_any_date) *time /= 1000;
  return time;
}

std::optional<int64_t> status_in(element json) {
  if (bool succeeded = false; json.get(succeeded) == simdjson::SUCCESS) return succeeded ? 1 : 0;
  return quantity_in(json);
}

}  // namespace ethidx::evm
