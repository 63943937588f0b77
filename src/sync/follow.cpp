#include "ethidx/sync/follow.hpp"

#include "broker/broker_worker.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "plan/planner.hpp"
#include "stall_detector.hpp"
#include "upkeep/metrics_flusher.hpp"
#include "upkeep/reviewer.hpp"
#include "upkeep/upkeep.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_follow_reviews = 100ms;
constexpr auto between_saves = 500ms;
constexpr auto between_cross_checks = 1s;
constexpr auto between_idle_cross_checks = 30s;
// The second endpoint may get a block a little after it was stored.
constexpr auto wait_for_second_endpoint = 5s;
constexpr auto between_log_lines = 1min;

BlockNumber oldest_missing(Run& run) {
  BlockNumber oldest = run.tip().head;
  pg::Session session(run.database, run.group.token());
  for (const Job& job : run.board.jobs()) {
    const RangeSet missing = session.run([&](pg::Connection& db) {
      return store::missing_blocks(db, job.stream->id, job.task, job.blocks, job.levels.least);
    });
    if (!missing.empty()) oldest = std::min(oldest, missing.span().from);
  }
  return oldest;
}

/// Runs a follower's threads, and reports its state.
class Follower {
 public:
  Follower(Run& run, chain::LeaderLock& leader, const FollowOptions& options)
      : run_(run),
        leader_(leader),
        options_(options),
        dispatcher_(run, true),
        stalls_(run, options, dispatcher_) {}

  void follow() {
    pg::Session session(run_.database, run_.group.token());
    const std::optional<BlockNumber> left_off =
        session.run([&](pg::Connection& db) { return store::saved_target(db, run_.chain().id); });

    const std::jthread tracking = run_.group.spawn([this](const std::stop_token& stop) {
      chain::follow_head({run_.endpoints, run_.canonical, run_.group, options_, dispatcher_}, times_, stop);
    });
    const std::jthread planning =
        run_.group.spawn([&](const std::stop_token& stop) { plan(left_off, stop); });
    const std::jthread reviewing =
        run_.group.spawn([this](const std::stop_token& stop) { cross_check(stop); });
    const std::jthread saving = watched_loop(run_.group, "the recorder of the head", Heartbeat::Kind::prompt,
                                             between_saves, [&] { save(session); });

    while (leader_.is_held() && sleep_for(between_follow_reviews, run_.group.token())) review();
    run_.group.stop();
  }

  /// Records the tip, and that the streams want the blocks up to it, unless that is recorded already.
  void save(pg::Session& session) {
    const chain::Tip tip = run_.tip();
    const Saved now{tip.head, tip.finalized, tip.target, times_.copy().head_moved_at, run_.board.revision()};
    if (!dispatcher_.has_begun() || now == saved_) return;
    session.transaction([&](pg::Connection& db) {
      db.script("SET LOCAL synchronous_commit = off");
      for (const Job& job : run_.board.jobs()) {
        if (!job.follows()) continue;
        const BlockRange blocks = job.blocks.ranges().back().within({0, tip.target});
        store::follow_wanted(db, job.stream->id, job.task, blocks, tip.head);
      }
      store::record_head(db, run_.chain().id, tip.head, tip.finalized);
      store::save_target(db, run_.chain().id, tip.target, Clock::now() - now.head_moved_at);
    });
    saved_ = now;
  }

 private:
  struct Saved {
    bool operator==(const Saved&) const = default;

    BlockNumber head = 0;
    BlockNumber finalized = 0;
    BlockNumber target = 0;
    Instant head_moved_at;
    uint64_t board_revision = 0;
  };

  void plan(std::optional<BlockNumber> left_off, const std::stop_token& stop) {
    while (!dispatcher_.has_begun()) {
      if (!sleep_for(5ms, stop)) return;
    }
    const Heartbeat heartbeat("the planner", Heartbeat::Kind::background);
    Planner planner(run_, dispatcher_, left_off.value_or(run_.tip().target));
    planner.refresh();
    has_planned_ = true;
    const Upkeep upkeep(run_, dispatcher_, true);
    for (; !stop.stop_requested(); Heartbeat::beat()) planner.refresh_if_due(stop);
  }

  [[nodiscard]] bool is_backfilling() const {
    return !has_planned_ || !dispatcher_.scheduler()->is_backfill_idle();
  }

  void cross_check(const std::stop_token& stop) {
    const Heartbeat heartbeat("the cross-check", Heartbeat::Kind::background);
    pg::Session session(run_.database, stop);
    pg::TableWatch watch(run_.database, {"coverage", "rpcs"}, run_.chain().id);
    Reviewer reviewer(run_, session, stop);
    Instant busy_until;
    Instant next_look;
    for (; sleep_for(between_cross_checks, stop); Heartbeat::beat()) {
      if (!has_planned_) continue;
      if (watch.take_change()) busy_until = Clock::now() + wait_for_second_endpoint;
      if (Clock::now() > busy_until && Clock::now() < next_look) continue;
      next_look = Clock::now() + between_idle_cross_checks;
      reviewer.review_some(is_backfilling());
    }
  }

  void review() {
    const std::string stall = stalls_.reason(times_.copy());
    leader_.report_stall(stall);
    if (stall.empty()) moving_at_ = Clock::now();
    if (Clock::now() - moving_at_ > stall_after(run_.chain(), options_)) {
      endpoints::release_if_all_are_quarantined(run_.endpoints.pool());
      moving_at_ = Clock::now();
    }

    const bool is_filling = is_backfilling();
    if (is_filling) was_filling_ = true;
    if (is_filling || !stall.empty() || (!std::exchange(was_filling_, false) && Clock::now() < next_line_))
      return;
    next_line_ = Clock::now() + between_log_lines;
    run_.options.on_progress({});
    log::info("following the head at {} {}; this process has stored {}", unit_of(run_.chain().id),
              run_.tip().target, counted(run_.metrics.progress().totals.events, "event"));
  }

  Run& run_;
  chain::LeaderLock& leader_;
  FollowOptions options_;
  Dispatcher dispatcher_;
  StallDetector stalls_;
  Guarded<chain::HeadTimes> times_;
  Saved saved_;
  std::atomic<bool> has_planned_ = false;
  bool was_filling_ = true;
  Instant moving_at_ = Clock::now();
  Instant next_line_;
};

}  // namespace

chain::Tip await_tip(endpoints::EndpointService& endpoints, const chain::CanonicalChain& canonical,
                     chain::LeaderLock& leader, const FollowOptions& options, const StopGroup& group) {
  Instant released_at = Clock::now();
  for (const Instant began = released_at;; sleep_for(20ms, group.token())) {
    group.check();
    if (Clock::now() - released_at > stall_after(endpoints.chain(), options)) {
      endpoints::release_if_all_are_quarantined(endpoints.pool());
      released_at = Clock::now();
    }
    const std::vector<pool::Endpoint> pool = endpoints.pool().snapshot();
    if (std::ranges::any_of(pool, &pool::Endpoint::is_up) ||
        std::ranges::none_of(pool, endpoints::may_serve)) {
      const chain::Tip tip = canonical.survey(std::nullopt);
      leader.report_stall("");
      return tip;
    }
    if (const auto reason = stall_for_silence(endpoints, options, Clock::now() - began))
      leader.report_stall(*reason);
  }
}

void follow(Run& run, chain::LeaderLock& leader, const FollowOptions& options) {
  run.endpoints.pool().set_blocks({oldest_missing(run), max_block});
  MetricsFlusher flusher(run);
  const std::unique_ptr<BrokerWorker> workers = BrokerWorker::open(run);
  Follower follower(run, leader, options);
  follower.follow();
  run.group.rethrow_failure();
  flusher.set_status("interrupted");
  if (!leader.is_held()) return;

  const Deadline briefly(2s);
  pg::Session last(run.database, briefly.token());
  follower.save(last);
}

}  // namespace ethidx::sync
