#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// SQL for the key of the advisory lock named by the text expression `name`, which differs between schemas.
std::string advisory_key(std::string_view name);

/// Holds the lock of that name to the end of the session, unless another has it.
bool try_lock(Connection& db, std::string_view name);
/// Waits for the lock of that name, and holds it to the end of the transaction.
void lock_named(Connection& db, std::string_view name);
/// That of the lock which writers share.
std::string chain_lock_name(ChainId chain_id);

// Each is held to the end of the transaction. Take them in this order.

/// For rewrites, which no writer may overlap.
void lock_chain_alone(Connection& db, ChainId chain_id);
/// For writers: shares the chain's lock, and waits for every writer that overlaps `blocks`.
void lock_blocks(Connection& db, ChainId chain_id, const RangeSet& blocks);
/// For the last short step of a write, which edits coverage and backlog rows that reach beyond its blocks.
void lock_bookkeeping(Connection& db, ChainId chain_id);

}  // namespace ethidx::store
