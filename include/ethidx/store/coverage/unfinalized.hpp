#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Ascending.
std::vector<BlockRef> unfinalized_blocks(pg::Connection& db, ChainId chain_id,
                                         BlockRange heights = all_blocks);

/// Stores the hashes of `blocks`, which ascend. False, with nothing stored, if they are on another fork than
/// those stored. Needs the bookkeeping lock.
bool add_unfinalized_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks);
/// Takes that lock and does the same for a repair of `repaired`, which it ends by throwing if they are.
void add_repaired_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks,
                         BlockRange repaired);

void forget_unfinalized_blocks(pg::Connection& db, ChainId chain_id, BlockRange heights);

/// Whether the blocks, which are in order, contradict no stored hash.
bool fit_stored_blocks(pg::Connection& db, ChainId chain_id, const std::vector<BlockRef>& blocks);
std::optional<BlockRef> highest_stored_block(pg::Connection& db, ChainId chain_id);

/// Marks the ancestors of `head` up to `finalized` as final, and forgets all but the last `kept` of them.
/// Returns the highest that it marked.
std::optional<BlockRef> settle_blocks(pg::Connection& db, ChainId chain_id, BlockNumber head,
                                      BlockNumber finalized, int64_t kept);
bool is_settled(pg::Connection& db, ChainId chain_id, BlockNumber block);

/// The highest block up to `block` that has a row in any table. Its parent is not known. If its rows
/// bear different hashes, it is given one that no block has.
std::optional<BlockRef> last_block_with_rows(pg::Connection& db, ChainId chain_id, BlockNumber block);

}  // namespace ethidx::store
