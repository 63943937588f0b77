#include "final_tracker.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/endpoints/chain_view.hpp"
#include "head_watch.hpp"

namespace ethidx::chain {
namespace {

constexpr auto between_checks_of_head = 200ms;
// Versions come all the time, and each new head costs a request for every stream.
constexpr Duration version_pace = 1s;
constexpr int64_t believable_leap = 100'000;

/// The head never goes back, so a leap counts only if its transaction can be read.
bool is_believable(endpoints::ChainView& view, BlockNumber version, BlockNumber head) {
  try {
    return version - head <= believable_leap || view.blocks({version, version}).has_value();
  } catch (const Error& failure) {
    log::debug("not going on to version {}: {}", version, failure.what());
    return false;
  }
}

}  // namespace

void track_final_chain(const Following& following, Guarded<HeadTimes>& shared_times,
                       const std::stop_token& stop) {
  HeadWatch watch(following, BlockTag::latest);
  const Heartbeat heartbeat("the head tracker");
  endpoints::ChainView view(following.endpoints, following.group);
  std::map<RpcId, Instant> noted;
  std::set<RpcId> disbelieved;
  for (uint64_t heard = 0; !stop.stop_requested(); watch.news.wait(heard, between_checks_of_head, stop)) {
    heard = watch.news.count();
    Heartbeat::beat();
    watch.update_threads();
    const BlockNumber before = following.tip().head;
    std::vector<HeadReport> all = watch.reports();
    for (const HeadReport& seen : all) {
      if (std::exchange(noted[seen.endpoint], seen.seen_at) == seen.seen_at) continue;
      following.endpoints.pool().judge(
          seen.endpoint, [&](pool::Health& health) { health.saw_head(seen.head.number, std::nullopt); });
      disbelieved.erase(seen.endpoint);
      if (!is_believable(view, seen.head.number, before)) disbelieved.insert(seen.endpoint);
      const auto times = shared_times.lock();
      times->answered_at = std::max(times->answered_at, seen.seen_at);
    }

    std::erase_if(all, [&](const HeadReport& seen) { return disbelieved.contains(seen.endpoint); });
    if (all.empty()) continue;
    const HeadReport& lead = all.front();
    const BlockNumber head = std::max(before, lead.head.number);
    following.canonical.take_tip({head, head, head - following.options.lag});
    following.listener.advanced(head - following.options.lag);
    watch.follow(lead.endpoint, head, version_pace);
    if (head == before) continue;
    const auto times = shared_times.lock();
    times->head_moved_at = times->target_moved_at = Clock::now();
  }
}

}  // namespace ethidx::chain
