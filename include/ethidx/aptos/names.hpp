#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ethidx::aptos {

/// 1 to 64 hex digits, with or without 0x, as 0x and 64 digits in lower case.
std::optional<std::string> long_address(std::string_view text);

/// A type as a node prints it, with 64 digits in each address.
std::string long_type(std::string_view type);

/// The same for `address::module::Name` and any type arguments, as a user may space and spell them.
std::optional<std::string> parse_struct_tag(std::string_view text);

bool is_identifier(std::string_view text);

}  // namespace ethidx::aptos
