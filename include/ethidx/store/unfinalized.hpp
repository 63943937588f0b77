#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Ascending.
std::vector<BlockRef> unfinalized_blocks(Connection& db, ChainId chain_id, BlockRange heights = all_blocks);

/// Stores the hashes of `blocks`, which ascend. False, with nothing stored, if they are on another fork than
/// those stored. Needs the bookkeeping lock.
bool add_unfinalized_blocks(Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks);

void forget_unfinalized_blocks(Connection& db, ChainId chain_id, BlockRange heights);

}  // namespace ethidx::store
