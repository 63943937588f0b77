#pragma once

#include <string_view>
#include <vector>

#include "ethidx/abi/abi_file.hpp"

// The forms of an ABI file. Each reader appends what it finds, or throws SyntaxError.
namespace ethidx::abi {

using Declarations = std::vector<Declaration>;

/// The line that `solc --abi` prints above each contract's JSON.
constexpr std::string_view solc_banner = "Contract JSON ABI";

void read_json_abi(std::string_view content, AbiContents& found);
void read_solc_console(std::string_view content, AbiContents& found);
void read_text_abi(std::string_view content, AbiContents& found);

/// Whether it starts as TypeScript or JavaScript does, and neither as JSON nor as a declaration.
bool is_script(std::string_view content);
void read_script_abi(std::string_view content, AbiContents& found);

/// Notes the statement if it is `struct Name { ... }` or an enum. Events may come before the structs that
/// they use.
void read_struct(std::string_view statement, Structs& structs);
/// One entry of a human-readable ABI. An error, a struct or the like adds nothing.
void read_statement(std::string_view statement, const Structs& structs, AbiContents& found);

}  // namespace ethidx::abi
