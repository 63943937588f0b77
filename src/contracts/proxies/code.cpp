#include "code.hpp"

#include <algorithm>

#include "ethidx/abi/function.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::contracts {
namespace {

constexpr uint8_t push_0 = 0x5f;
constexpr uint8_t push_32 = 0x7f;
constexpr uint8_t delegate_call = 0xf4;

bool starts_with_hex(ByteView code, std::string_view hex) {
  const Bytes start = parse_hex(hex).value();
  return code.size() >= start.size() && std::ranges::equal(start, code.first(start.size()));
}

/// Leading zeros may be left out.
Address address_of(ByteView bytes) {
  Address address{};
  std::ranges::copy_backward(bytes, address.end());
  return address;
}

}  // namespace

// An address with leading zeros is pushed with a shorter instruction, and arguments may follow the code.
std::optional<Address> clone_target_in(ByteView code) {
  constexpr size_t push_at = 9;
  if (!starts_with_hex(code, "0x363d3d373d3d3d363d") || code.size() <= push_at) return std::nullopt;
  const int size = code[push_at] - push_0;
  const ByteView rest = code.subspan(push_at + 1);
  if (size < 1 || size > static_cast<int>(sizeof(Address)) || std::ssize(rest) < size ||
      !starts_with_hex(rest.subspan(size), "0x5af43d82803e903d91"))
    return std::nullopt;
  return address_of(rest.first(size));
}

std::optional<Address> delegate_in(ByteView code) {
  constexpr size_t prefix_size = 3;
  if (code.size() != prefix_size + sizeof(Address) || !starts_with_hex(code, "0xef0100")) return std::nullopt;
  return address_of(code.subspan(prefix_size));
}

bool may_delegate(ByteView code) {
  for (size_t at = 0; at < code.size(); ++at) {
    if (code[at] == delegate_call) return true;
    if (code[at] > push_0 && code[at] <= push_32) at += code[at] - push_0;
  }
  return false;
}

bool may_be_safe(ByteView code) {
  return !std::ranges::search(code, abi::selector_of("masterCopy()")).empty();
}

std::optional<Address> address_in_word(const std::optional<Bytes>& word) {
  if (!word || word->size() < abi::word_size) return std::nullopt;
  const Address address = address_of(ByteView(*word).first(abi::word_size).last(sizeof(Address)));
  return address == Address{} ? std::nullopt : std::optional(address);
}

}  // namespace ethidx::contracts
