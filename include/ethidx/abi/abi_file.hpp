#pragma once

#include <string_view>
#include <vector>

#include "ethidx/abi/declaration.hpp"

namespace ethidx::abi {

/// The file is sound, but is no ABI or has no event.
class NoEvents : public SyntaxError {
 public:
  using SyntaxError::SyntaxError;
};

inline constexpr std::string_view no_event =
    "it declares no event; for a proxy, use the ABI of its implementation";

/// The distinct declarations of an ABI.
struct AbiContents {
  std::vector<Declaration> events;
  std::vector<Declaration> functions;  ///< One that ethidx cannot read is left out.
};

/// As `parse_abi_file`, with the functions too. It throws NoEvents only if there are neither.
AbiContents parse_whole_abi(std::string_view content);

/// The distinct events in the content of an ABI file: JSON as solc, Foundry, Hardhat or Etherscan write it,
/// a TypeScript or JavaScript module, or declarations as text. Throws SyntaxError, naming the line or entry.
std::vector<Declaration> parse_abi_file(std::string_view content);

/// Keeps the first of those that differ only in the names of their parameters.
std::vector<Declaration> distinct(std::vector<Declaration> events);

}  // namespace ethidx::abi
