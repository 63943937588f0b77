#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Stores the chain if it is new, and returns it with the partition size that it was first stored with.
Chain register_chain(Connection& db, const Chain& chain);
std::vector<Chain> stored_chains(Connection& db);
void record_block_time(Connection& db, const Chain& chain);
void record_head(Connection& db, ChainId chain_id, BlockNumber head, BlockNumber finalized);

}  // namespace ethidx::store
