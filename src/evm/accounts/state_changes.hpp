#pragma once

#include "account_blocks.hpp"
#include "ethidx/model/chain_state.hpp"
#include "trace_filter.hpp"

namespace ethidx::evm {

/// Finds by bisection the blocks that change an account's nonce or balance, besides its `known` ones. Outside
/// those the value must never come back to what it was. The search ends early once `most` blocks have been
/// found. Throws Refused, for Service::old_state if the endpoint has none.
AccountBlocks find_changes(const Node& node, StateQuery::Kind kind, const SharedSet<Address>& accounts,
                           BlockRange blocks, const BlocksByAccount& known, int64_t most);

}  // namespace ethidx::evm
