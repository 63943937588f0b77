#pragma once

#include <string>
#include <vector>

#include "ethidx/abi/lookalike.hpp"

namespace ethidx::signatures {

struct LibraryEntry {
  std::string protocol;  ///< Such as `erc20` or `uniswap_v3`.
  abi::Declaration declaration;
  std::vector<abi::Lookalike> lookalikes;
};

/// The built-in declarations. Of those that share a topic, the first that fits a log decodes it.
const std::vector<LibraryEntry>& library();

/// The built-in list of common functions.
std::vector<abi::Declaration> library_functions();

}  // namespace ethidx::signatures
