#pragma once

#include "ethidx/model/chain_source.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

struct AccountBlocks {
  BlockRange searched;  ///< The first of the request's blocks: as many as one fetch can hold the rows of.
  RangeSet heights;     ///< Those of them that may have rows.
};

/// Finds the blocks in which the filter's accounts have transactions, or for `reads_traces` traces and
/// withdrawals. If the endpoint cannot search, that is every block, unless the request forbids it.
AccountBlocks find_account_blocks(const Node& node, const FetchRequest& request);

}  // namespace ethidx::evm
