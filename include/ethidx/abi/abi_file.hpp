#pragma once

#include <string_view>
#include <vector>

#include "ethidx/abi/declaration.hpp"

namespace ethidx::abi {

/// The distinct events in the content of an ABI file: JSON as solc, Foundry, Hardhat or Etherscan write it,
/// or declarations as text. Throws SyntaxError, naming the line or entry, also if there is no event.
std::vector<Declaration> parse_abi_file(std::string_view content);

}  // namespace ethidx::abi
