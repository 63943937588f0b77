#include "final_tracker.hpp"

namespace ethidx::pipeline {
namespace {

constexpr auto between_checks_of_head = 200ms;
// Versions come all the time, and each new head costs a request for every stream.
constexpr Duration version_pace = 1s;

}  // namespace

void track_final_chain(Run& run, const FollowOptions& options, HeadLane& lane,
                       Guarded<Tracker::Outlook>& outlook, const std::stop_token& stop) {
  HeadWatch watch(run, BlockTag::latest);
  std::map<RpcId, Instant> noted;
  for (uint64_t heard = 0; !stop.stop_requested(); watch.news.wait(heard, between_checks_of_head, stop)) {
    heard = watch.news.rings();
    watch.staff();
    const std::vector<Sighting> all = watch.sightings();
    if (all.empty()) continue;
    for (const Sighting& seen : all) {
      if (std::exchange(noted[seen.endpoint], seen.seen_at) == seen.seen_at) continue;
      run.endpoints.pool().judge(
          seen.endpoint, [&](pool::Health& health) { health.saw_head(seen.head.number, std::nullopt); });
      const auto times = outlook.lock();
      times->answered_at = std::max(times->answered_at, seen.seen_at);
    }

    const Sighting& lead = all.front();
    const BlockNumber before = run.tip.copy().head;
    const BlockNumber head = std::max(before, lead.head.number);
    *run.tip.lock() = {head, head, head - options.lag};
    lane.advance(head - options.lag);
    watch.follow(lead.endpoint, head, version_pace);
    if (head == before) continue;
    const auto times = outlook.lock();
    times->head_moved_at = times->target_moved_at = Clock::now();
  }
}

}  // namespace ethidx::pipeline
