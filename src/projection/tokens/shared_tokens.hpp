#pragma once

#include "ethidx/projection/tokens.hpp"

namespace ethidx::projection {

// Several projections of one standard may read one token. Each keeps all its balances, so that none depends
// on another, but only one has them in the table for readers: that with the earliest event of the token, and
// then with most.

/// Whether `show_each_token_once` has work, short of a projection having been rebuilt or removed. It takes no
/// lock.
bool has_tokens_to_move(pg::Connection& db, const TokenStandard& standard, ChainId chain_id,
                        BlockNumber overdue);

/// Moves balances between that table and the spares. A projection that has applied the block `overdue`
/// keeps its tokens from one that is merely further on, or two followers would swap them at every block.
/// It needs a transaction with `lock_tables`.
void show_each_token_once(pg::Connection& db, const TokenStandard& standard, ChainId chain_id,
                          BlockNumber overdue = max_block);

}  // namespace ethidx::projection
