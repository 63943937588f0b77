#pragma once

#include <optional>
#include <string_view>

#include "ethidx/abi/declaration.hpp"

// Makes types, with their sizes. Each function throws SyntaxError where the ABI or a limit forbids the type.
namespace ethidx::abi {

Type elementary_type(std::string_view name);
/// Without a length, a dynamic array.
Type array_of(Type element, std::optional<size_t> length);
Type tuple_of(std::vector<Parameter> components);

/// Digits with no leading zero. A number too large to hold is given as the largest.
std::optional<size_t> parse_size(std::string_view digits);

}  // namespace ethidx::abi
