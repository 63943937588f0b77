#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Whether some process follows the chain, stalled or not. The SQL function of this name decides, for all
/// callers.
bool follower_is_alive(pg::Connection& db, ChainId chain_id);

/// `state` is following, stalled, forked or stopped.
void save_follow_state(pg::Connection& db, ChainId chain_id, std::string_view state,
                       const std::string& reason);

/// For a bounded run: leaves the state `forked`, unless a live follower speaks for the chain.
void note_fork(pg::Connection& db, ChainId chain_id, const std::string& reason);
void forget_fork(pg::Connection& db, ChainId chain_id);

/// `still_for` is the time since the head last moved.
void save_target(pg::Connection& db, ChainId chain_id, BlockNumber target, Duration still_for);
/// How far the last follower had got.
std::optional<BlockNumber> saved_target(pg::Connection& db, ChainId chain_id);

void note_orphaned(pg::Connection& db, ChainId chain_id, BlockRange heights);
void note_regrown(pg::Connection& db, ChainId chain_id, BlockNumber head);
/// Whether a reorg has taken back that height, and the follower has seen no block there since. A write that
/// the reorg overtook would find no stored hash to contradict it.
bool is_orphaned_height(pg::Connection& db, ChainId chain_id, BlockNumber height);

}  // namespace ethidx::store
