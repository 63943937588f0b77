#include "ethidx/chain/following.hpp"

#include "final_tracker.hpp"
#include "tracker.hpp"

namespace ethidx::chain {

Duration stall_after(const Chain& chain, const FollowOptions& options) {
  return options.stall_after.value_or(std::max<Duration>(1min, 10 * chain.block_time));
}

void follow_head(const Following& following, Guarded<HeadTimes>& times, const std::stop_token& stop) {
  if (!family_of(following.chain().id).has_forks) return track_final_chain(following, times, stop);
  Tracker(following, stop).track(times);
}

}  // namespace ethidx::chain
