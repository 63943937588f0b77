#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ethidx {

using ChainId = int64_t;

/// What the chains of one kind have in common. Code that differs by kind asks for the property that it
/// depends on. The family's source and datasets are in datasets/registry.cpp.
struct ChainFamily {
  std::string_view name;  ///< As in `chains.kind`.
  const char* unit;       ///< What its heights count.
  /// Whether a height can get another block. If not, no hash is kept or voted on.
  bool has_forks;
  /// Whether an answer can be proved, so that there are levels above `checked`, samples and `ethidx verify`.
  bool has_proofs;
  /// Whether its events are logs, which ABIs decode. Otherwise they are Move events, which come as JSON.
  bool has_logs;
  int64_t most_head_task_blocks;
};

inline constexpr ChainFamily evm_family{"evm", "block", true, true, true, 64};
inline constexpr ChainFamily aptos_family{"aptos", "version", false, false, false, 400};

inline constexpr std::array chain_families{&evm_family, &aptos_family};

/// An Aptos network's id is negated, since its mainnet is also 1.
constexpr bool is_aptos(ChainId id) {
  return id < 0;
}

constexpr const ChainFamily& family_of(ChainId id) {
  return is_aptos(id) ? aptos_family : evm_family;
}

constexpr const char* unit_of(ChainId id) {
  return family_of(id).unit;
}

}  // namespace ethidx
