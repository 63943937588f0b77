#pragma once

#include <optional>
#include <span>
#include <string>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"

namespace ethidx::endpoints {

/// What one endpoint has at a height.
struct Opinion {
  RpcId id = 0;
  std::string label;
  Hash32 hash{};  ///< All zeros if it has no block there.
  BlockNumber head = 0;
  BlockNumber finalized = -1;  ///< By its own account.
};

/// The hash that more than half of them give. Failing that, if `height` is not final for the others, the hash
/// of a branch that has clearly outgrown theirs: a node that is stuck on an orphan must not stop a run.
std::optional<Hash32> prevailing_hash(std::span<const Opinion> opinions, BlockNumber height);

}  // namespace ethidx::endpoints
