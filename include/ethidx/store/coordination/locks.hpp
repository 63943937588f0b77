#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/locks.hpp"

namespace ethidx::store {

/// The name of the advisory lock that a chain's writers share.
std::string chain_lock_name(ChainId chain_id);

// Each is held to the end of the transaction. Take them in this order.

/// For rewrites, which no writer may overlap.
void lock_chain_alone(pg::Connection& db, ChainId chain_id);
/// For writers: shares the chain's lock, and waits for every writer that overlaps `blocks`.
void lock_blocks(pg::Connection& db, ChainId chain_id, const RangeSet& blocks);
/// For the last short step of a write, which edits coverage and backlog rows that reach beyond its blocks.
void lock_bookkeeping(pg::Connection& db, ChainId chain_id);

/// Which table of the schema this role has been waiting for, and for whom, if it has for over a second.
std::optional<std::string> describe_lock_wait(pg::Connection& db);

}  // namespace ethidx::store
