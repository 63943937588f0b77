#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Stores the chain if it is new, and returns it with the partition size that it was first stored with.
Chain register_chain(pg::Connection& db, const Chain& chain);
std::vector<Chain> stored_chains(pg::Connection& db);
void record_block_time(pg::Connection& db, const Chain& chain);
void record_head(pg::Connection& db, ChainId chain_id, BlockNumber head, BlockNumber finalized);

}  // namespace ethidx::store
