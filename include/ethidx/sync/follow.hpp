#pragma once

#include "ethidx/chain/following.hpp"
#include "ethidx/chain/leader_lock.hpp"
#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

using chain::FollowOptions;

/// Waits, and reports a stall, for as long as no endpoint answers and one may yet.
chain::Tip await_tip(endpoints::EndpointService& endpoints, const chain::CanonicalChain& canonical,
                     chain::LeaderLock& leader, const FollowOptions& options, const StopGroup& group);

/// Keeps the board's jobs up with the head and fills what they lack behind it, until the run's group is
/// stopped or the leader's lock is lost, which stops the group. Throws DeepFork.
void follow(Run& run, chain::LeaderLock& leader, const FollowOptions& options);

}  // namespace ethidx::sync
