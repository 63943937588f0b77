#pragma once

#include <string_view>
#include <vector>

#include "ethidx/abi/declaration.hpp"

// The forms of an ABI file. Each reader appends the events that it finds, or throws SyntaxError.
namespace ethidx::abi {

using Declarations = std::vector<Declaration>;

/// The line that `solc --abi` prints above each contract's JSON.
constexpr std::string_view solc_banner = "Contract JSON ABI";

void read_json_abi(std::string_view content, Declarations& events);
void read_solc_console(std::string_view content, Declarations& events);
void read_text_abi(std::string_view content, Declarations& events);

/// One entry of a human-readable ABI. A function, an error or the like adds nothing.
void read_statement(std::string_view statement, Declarations& events);

}  // namespace ethidx::abi
