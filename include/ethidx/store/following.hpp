#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Makes this connection the chain's one follower, unless another is. The seat is lost with the connection,
/// which the server ends if it is not used for half a minute.
bool take_seat(Connection& db, ChainId chain_id);

/// `state` is following, stalled, forked or stopped.
void save_follow_state(Connection& db, ChainId chain_id, std::string_view state, const std::string& reason);

/// For a bounded run: leaves the state `forked`, unless a live follower speaks for the chain.
void note_fork(Connection& db, ChainId chain_id, const std::string& reason);
void forget_fork(Connection& db, ChainId chain_id);

/// `still_for` is the time since the head last moved.
void save_target(Connection& db, ChainId chain_id, BlockNumber target, Duration still_for);
/// How far the last follower had got.
std::optional<BlockNumber> saved_target(Connection& db, ChainId chain_id);

void note_orphaned(Connection& db, ChainId chain_id, BlockRange heights);
void note_regrown(Connection& db, ChainId chain_id, BlockNumber head);
/// Whether a reorg has taken back that height, and the follower has seen no block there since. A write that
/// the reorg overtook would find no stored hash to contradict it.
bool is_orphaned_height(Connection& db, ChainId chain_id, BlockNumber height);

/// The id of the newest change, or 0.
int64_t newest_change(Connection& db);

/// Whether blocks were removed after the change `seen`, and are still missing. It moves `seen` on.
bool were_blocks_removed(Connection& db, ChainId chain_id, int64_t& seen);

}  // namespace ethidx::store
