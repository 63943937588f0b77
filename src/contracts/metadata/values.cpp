#include "values.hpp"

#include "ethidx/abi/function.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::contracts {
namespace {

constexpr size_t longest_text = 256;

std::optional<std::string> value_answered(const StateAnswer& answer, std::string_view type) {
  const abi::Parameter result{abi::parse_type(type)};
  Params params;
  if (!answer || !abi::decode_results({&result, 1}, *answer, params)) return std::nullopt;
  return std::string(params[0]);
}

}  // namespace

std::optional<std::string> text_answered(const StateAnswer& answer) {
  // A string takes two words at least. It is read as bytes, since some are padded with NUL.
  const auto hex = value_answered(answer, answer && answer->size() == abi::word_size ? "bytes32" : "bytes");
  if (!hex) return std::nullopt;
  Bytes bytes = parse_hex(*hex).value();
  std::erase(bytes, 0);
  const std::string text(trim(printable(as_text(bytes), longest_text)));
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<int64_t> number_answered(const StateAnswer& answer, int64_t most) {
  const std::optional<int64_t> number = parse_integer(amount_answered(answer).value_or(""));
  return number <= most ? number : std::nullopt;
}

std::optional<std::string> amount_answered(const StateAnswer& answer) {
  return value_answered(answer, "uint256");
}

std::optional<Address> address_answered(const StateAnswer& answer) {
  return parse_hex_as<Address>(value_answered(answer, "address").value_or(""));
}

}  // namespace ethidx::contracts
