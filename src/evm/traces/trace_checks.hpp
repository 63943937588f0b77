#pragma once

#include "ethidx/model/chain.hpp"
#include "frames.hpp"

// No root covers traces. These checks tie a call tree to its transaction and receipt, which roots do cover.
namespace ethidx::evm {

struct TraceFault {
  std::string what;
  bool is_lie = false;  ///< No client is known to give it.
  bool is_about_logs = false;
};

struct TraceEvidence {
  const Transaction& transaction;
  /// The receipt's, if the tracer reports logs too.
  std::optional<std::span<const Log>> logs;
  bool follows_ethereum = false;  ///< The chain is taken to run calls by Ethereum's rules.
};

/// The first check that the tree fails.
std::optional<TraceFault> fault_in_trace(const CallTree& tree, const TraceEvidence& evidence);

/// For each frame, the index of its parent. The root has itself.
std::vector<size_t> parents_of(const std::vector<Frame>& frames);

/// Whether the root is the stand-in that op-geth gives for a deposit that failed before it ran.
bool is_unrun_deposit(const Frame& root, const Transaction& transaction);

}  // namespace ethidx::evm
