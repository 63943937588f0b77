#pragma once

#include <span>

#include "ethidx/base/time.hpp"
#include "ethidx/model/block_range.hpp"

namespace ethidx::chain {

/// Where an endpoint that answers stands towards the branch that is followed.
struct BranchVote {
  BlockNumber head = 0;
  std::optional<BlockNumber> fork;  ///< The first height at which it has other blocks, if it has.
  Instant moved_at = Instant::min();
  std::optional<Instant> higher_since;  ///< Since when its other branch has been the longer.
};

struct FollowedBranch {
  BlockNumber head = 0;
  Instant moved_at = Instant::min();
  Duration block_time{};
};

/// Whether to leave the followed branch for that of `rival`, which is among `votes`.
bool prevails(const BranchVote& rival, std::span<const BranchVote> votes, const FollowedBranch& followed,
              Instant now);

}  // namespace ethidx::chain
