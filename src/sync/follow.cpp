#include "ethidx/sync/follow.hpp"

#include <utility>

#include "broker/broker_worker.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/endpoints/prober.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "final_tracker.hpp"
#include "plan/history.hpp"
#include "tracker.hpp"
#include "upkeep/metrics_flusher.hpp"
#include "upkeep/reviewer.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_follow_reviews = 100ms;
constexpr auto between_saves = 500ms;
constexpr auto between_cross_checks = 1s;
constexpr auto between_idle_cross_checks = 10s;
constexpr auto between_log_lines = 1min;
constexpr Duration least_between_plans = 2s;
// Reading coverage takes longer as it grows, and an idle follower should spend little of its time on that.
constexpr int idle_per_planning_time = 100;
constexpr Duration longest_silence = 10s;
// Finality comes in leaps, up to half an hour apart on a rollup.
constexpr int patience_factor_for_tags = 60;

Duration stall_after(const Chain& chain, const FollowOptions& options) {
  return options.stall_after.value_or(std::max<Duration>(1min, 10 * chain.block_time));
}

/// The lead is polled at least every few seconds, so a shorter silence says nothing.
Duration silence_allowed(const Chain& chain, const FollowOptions& options) {
  return std::min(stall_after(chain, options), longest_silence);
}

std::string with_endpoints(const std::string& cause, endpoints::EndpointService& endpoints) {
  return fmt::format("{} ({})", cause, join(endpoints::describe_endpoints(endpoints.pool()), "; "));
}

std::string_view awaited_at_head(const RunOptions& options) {
  if (options.broker == nullptr) return "the endpoints or PostgreSQL";
  return options.broker->trouble() ? "RabbitMQ" : "a worker, the endpoints or PostgreSQL";
}

BlockNumber oldest_missing(Run& run) {
  BlockNumber oldest = run.tip().head;
  pg::Session session(run.database, run.group.token());
  for (const Job& job : run.board.jobs()) {
    const RangeSet missing = session.run([&](pg::Connection& db) {
      return store::uncovered_blocks(db, job.stream->id, job.task, job.blocks, job.levels.least);
    });
    if (!missing.empty()) oldest = std::min(oldest, missing.span().from);
  }
  return oldest;
}

class Follower {
 public:
  Follower(Run& run, chain::LeaderLock& leader, const FollowOptions& options)
      : run_(run),
        leader_(leader),
        options_(options),
        session_(run.database, run.group.token()),
        lane_(run) {}

  void follow() {
    // Read before the first plan, so that each removal shows in the plan or in a later check.
    seen_change_ = session_.run(store::newest_change);
    const std::optional<BlockNumber> left_off =
        session_.run([&](pg::Connection& db) { return store::saved_target(db, run_.chain().id); });
    const std::jthread tracking = run_.group.spawn([this](const std::stop_token& stop) {
      if (is_aptos(run_.chain().id)) return track_final_chain(run_, options_, lane_, outlook_, stop);
      Tracker(run_, options_, lane_, stop).track(outlook_);
    });
    const std::jthread fetching = run_.group.spawn([this](const std::stop_token& stop) { lane_.work(stop); });
    const std::jthread filling =
        run_.group.spawn([&](const std::stop_token& stop) { fill_history(left_off, stop); });
    const std::jthread reviewing =
        run_.group.spawn([this](const std::stop_token& stop) { cross_check(stop); });
    const std::jthread saving = run_.group.repeat(between_saves, [this] {
      save(session_);
      check_for_lost_coverage();
    });
    while (leader_.is_held() && sleep_for(between_follow_reviews, run_.group.token())) review();
    run_.group.stop();
  }

  void save(pg::Session& session) {
    if (!lane_.has_begun()) return;
    const chain::Tip tip = run_.tip();
    session.transaction([&](pg::Connection& db) {
      db.script("SET LOCAL synchronous_commit = off");
      for (const Job& job : run_.board.jobs()) {
        if (!job.follows()) continue;
        const BlockRange blocks = job.blocks.ranges().back().within({0, tip.target});
        store::follow_wanted(db, job.stream->id, job.task, blocks, tip.head);
      }
      store::record_head(db, run_.chain().id, tip.head, tip.finalized);
      store::save_target(db, run_.chain().id, tip.target, Clock::now() - outlook_.copy().head_moved_at);
    });
  }

 private:
  void fill_history(std::optional<BlockNumber> left_off, const std::stop_token& stop) {
    while (!lane_.has_begun()) {
      if (!sleep_for(5ms, stop)) return;
    }
    History history(
        run_, {{[this](const Job& job) { return lane_.takes(job); }, left_off.value_or(run_.tip().target)}});
    Instant next_revival = Clock::now();
    for (int revivals = 0; !stop.stop_requested();) {
      const Instant began = Clock::now();
      if (history.plan()) {
        is_filling_ = true;
        history.fetch();
        next_revival = Clock::now() + backoff(5s, revivals, 10min);
        // A round that achieves nothing must not spin.
        sleep_for(between_follow_reviews - (Clock::now() - began), stop);
        continue;
      }
      is_filling_ = false;
      if (Clock::now() >= next_revival) {
        revivals = run_.metrics.revive_all() ? revivals + 1 : 0;
        next_revival = Clock::now() + backoff(5s, revivals, 10min);
        if (revivals > 0) continue;
      }
      // What waits for a factory's parent at the head can go on at any moment.
      const bool waits = run_.metrics.progress().blocks_left > 0;
      run_.board.replan.wait(history.planned_at(),
                             std::max(waits ? 250ms : least_between_plans,
                                      idle_per_planning_time * (Clock::now() - began) / (waits ? 10 : 1)),
                             stop);
    }
  }

  void cross_check(const std::stop_token& stop) {
    pg::Session session(run_.database, stop);
    Reviewer reviewer(run_, session, stop);
    // The second endpoint may get a block a little after it was stored.
    Instant busy_until;
    Instant next_look;
    for (int64_t stored = 0; sleep_for(between_cross_checks, stop);) {
      const Progress progress = run_.metrics.progress();
      const int64_t blocks = run_.tip().target + progress.totals.blocks + progress.blocks_by_others;
      if (std::exchange(stored, blocks) != blocks) busy_until = Clock::now() + between_idle_cross_checks;
      if (!lane_.has_begun() || (Clock::now() > busy_until && Clock::now() < next_look)) continue;
      next_look = Clock::now() + between_idle_cross_checks;
      reviewer.review_some(is_filling_);
    }
  }

  void check_for_lost_coverage() {
    if (session_.run([&](pg::Connection& db) {
          return store::were_blocks_removed(db, run_.chain().id, seen_change_);
        }))
      run_.board.replan.notify();
    const std::string doubt =
        session_.run([&](pg::Connection& db) { return store::newest_doubt(db, run_.chain().id); });
    if (std::exchange(seen_doubt_, doubt) != doubt && !doubt.empty()) run_.board.replan.notify();
  }

  void review() {
    const std::string stall = cause_of_stall();
    leader_.report_stall(stall.empty() ? stall : with_endpoints(stall, run_.endpoints));
    if (stall.empty()) moving_at_ = Clock::now();
    if (Clock::now() - moving_at_ > stall_after(run_.chain(), options_)) {
      endpoints::release_if_all_are_quarantined(run_.endpoints.pool());
      moving_at_ = Clock::now();
    }
    if (is_filling_) was_filling_ = true;
    if (is_filling_ || !stall.empty() || (!std::exchange(was_filling_, false) && Clock::now() < next_line_))
      return;
    next_line_ = Clock::now() + between_log_lines;
    run_.options.on_progress({});
    log::info("following the head at {} {}; {} stored {}", unit_of(run_.chain().id), run_.tip().target,
              counted(run_.metrics.progress().totals.events, "event"),
              run_.options.broker == nullptr ? "so far" : "by this process");
  }

  [[nodiscard]] std::string cause_of_stall() const {
    const Tracker::Outlook outlook = outlook_.copy();
    const chain::Tip tip = run_.tip();
    const Instant now = Clock::now();
    const Duration patience = stall_after(run_.chain(), options_);
    const bool any_is_up = std::ranges::any_of(run_.endpoints.pool().snapshot(), &pool::Endpoint::is_up);
    if (const Duration silence = now - outlook.answered_at;
        silence > (any_is_up ? longest_silence : silence_allowed(run_.chain(), options_)))
      return "no endpoint has answered for " + format_duration(silence);
    if (now - outlook.head_moved_at > patience)
      return fmt::format("the head has stayed at block {} for {}", tip.head,
                         format_duration(now - outlook.head_moved_at));
    if (const HeadLane::Holdup holdup = lane_.holdup(); holdup.length > patience)
      return fmt::format("the new blocks {} have waited {} for {}", to_string(holdup.blocks),
                         format_duration(holdup.length),
                         any_is_up ? awaited_at_head(run_.options) : "an endpoint");
    if (now - outlook.target_moved_at > patience_factor_for_tags * patience)
      return fmt::format("finality has stayed at block {} for {}", tip.target,
                         format_duration(now - outlook.target_moved_at));
    return "";
  }

  Run& run_;
  chain::LeaderLock& leader_;
  FollowOptions options_;
  pg::Session session_;
  HeadLane lane_;
  Guarded<Tracker::Outlook> outlook_;
  std::atomic<bool> is_filling_ = true;
  bool was_filling_ = true;
  std::string seen_doubt_;
  int64_t seen_change_ = 0;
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
    if (const Duration silence = Clock::now() - began; silence > silence_allowed(endpoints.chain(), options))
      leader.report_stall(
          with_endpoints("no endpoint has answered for " + format_duration(silence), endpoints));
  }
}

void follow(Run& run, chain::LeaderLock& leader, const FollowOptions& options) {
  run.endpoints.pool().set_blocks({oldest_missing(run), max_block});
  MetricsFlusher books(run);
  const std::unique_ptr<BrokerWorker> workshop = BrokerWorker::open(run);
  Follower follower(run, leader, options);
  follower.follow();
  run.group.rethrow_failure();
  books.set_status("interrupted");
  if (!leader.is_held()) return;
  const Deadline briefly(2s);
  pg::Session last(run.database, briefly.token());
  follower.save(last);
}

}  // namespace ethidx::sync
