#pragma once

#include "ethidx/model/chain_source.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

/// Finds out by trial what the endpoint can do for `blocks`. What only fails for no stated reason is assumed
/// to work, and left to the tasks.
Examination examine(Node node, BlockRange blocks);

}  // namespace ethidx::evm
