#pragma once

#include "rpc/node.hpp"

namespace ethidx::evm {

/// Teaches the endpoint's limits on a range within `blocks` and on a batch, where it has any.
void measure_limits(const Node& node, BlockRange blocks);

}  // namespace ethidx::evm
