#include "ethidx/chain/fork_choice.hpp"

namespace ethidx::chain {
namespace {

// Long enough for every endpoint to be asked again.
constexpr Duration time_to_catch_up = 2s;
constexpr int block_times_until_stuck = 3;

}  // namespace

bool prevails(const BranchVote& rival, std::span<const BranchVote> votes, const FollowedBranch& followed,
              Instant now) {
  // One that stands still on a shorter branch is stuck on an orphan, even when it is the only one left.
  if (!rival.fork || (rival.head <= followed.head && rival.moved_at < followed.moved_at)) return false;
  const bool has_outgrown = rival.higher_since && now - *rival.higher_since >= time_to_catch_up;
  const Instant lately = now - std::max(time_to_catch_up, block_times_until_stuck * followed.block_time);
  const auto in_favour = std::ranges::count(votes, rival.fork, &BranchVote::fork);
  // One that has yet to reach the fork has no opinion.
  const auto against = std::ranges::count_if(votes, [&](const BranchVote& other) {
    return !other.fork && other.head >= *rival.fork && (!has_outgrown || other.moved_at >= lately);
  });
  return in_favour > against || (has_outgrown && in_favour == against);
}

}  // namespace ethidx::chain
