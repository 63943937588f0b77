#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ethidx/base/bytes.hpp"

namespace ethidx {

/// Appends "0x" and the bytes in lower case.
void append_hex(std::string& out, ByteView bytes);
std::string to_hex(ByteView bytes);

/// Fills `out` from "0x" and exactly twice as many digits, of either case.
[[nodiscard]] bool read_hex(std::string_view text, std::span<uint8_t> out);
std::optional<Bytes> parse_hex(std::string_view text);

template <class Fixed>
std::optional<Fixed> parse_hex_as(std::string_view text) {
  Fixed bytes{};
  if (!read_hex(text, bytes)) return std::nullopt;
  return bytes;
}

/// A JSON-RPC quantity such as "0x1b4" that fits PostgreSQL's bigint.
std::optional<int64_t> parse_quantity(std::string_view text);
std::string to_quantity(int64_t number);

}  // namespace ethidx
