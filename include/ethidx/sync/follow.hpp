#pragma once

#include "ethidx/chain/leader_lock.hpp"
#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

struct FollowOptions {
  BlockTag tag = BlockTag::latest;
  int64_t lag = 0;  ///< Blocks to stay behind the latest.
  std::optional<Duration> stall_after;

  bool operator==(const FollowOptions&) const = default;
};

/// Waits, and reports a stall, for as long as no endpoint answers and one may yet.
chain::Tip await_tip(endpoints::EndpointService& endpoints, const chain::CanonicalChain& canonical,
                     chain::LeaderLock& leader, const FollowOptions& options, const StopGroup& group);

/// Keeps the board's jobs up with the head and fills what they lack behind it, until the run's group is
/// stopped or the seat is lost, which stops the group. Throws DeepFork.
void follow(Run& run, chain::LeaderLock& leader, const FollowOptions& options);

}  // namespace ethidx::sync
