#include "round.hpp"

#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "execute/local_executor.hpp"

namespace ethidx::sync {
namespace {

constexpr size_t queue_capacity = 2;
constexpr auto round_tick = 10ms;
constexpr auto between_reviews = 100ms;
constexpr auto first_stall_warning = 10s;
constexpr auto between_stall_warnings = 30s;
constexpr size_t most_logged_deaths = 10;
// Waiting out a rate limit or another process is worth more patience than waiting for a fault to pass.
constexpr int patience_factor_when_limited = 20;

/// Publishes each job's blocks in turn, only as fast as the queue takes them. Those that wait for a factory's
/// parent follow it for as long as there is other work.
void plan(Executor& crew, BlockNumber first_from, const std::stop_token& stop) {
  std::map<JobKey, RangeSet> unplanned;
  for (const Assignment& one : crew.assignments)
    unplanned[one.job.key()] = crew.run.metrics.remaining(one.job);
  for (bool more = true; std::exchange(more, false);) {
    bool waits = false;
    for (const Assignment& one : crew.assignments) {
      const Job& job = one.job;
      RangeSet& blocks = unplanned[job.key()];
      std::optional<BlockRange> gap = blocks.first_within({first_from, job.reach()});
      if (!gap) gap = blocks.first_within({0, job.reach()});
      waits |= !blocks.empty();
      if (!gap) continue;
      const BlockRange part = job.stream->is_handle() ? *gap : gap->first(crew.task_blocks(one));
      crew.publish(job, part, stop);
      blocks.remove(part);
      more = true;
    }
    if (!more && waits && !crew.drained()) more = sleep_for(round_tick, stop);
  }
}

/// Watches over one round: hires workers, collects dead tasks, and speaks up when nothing moves.
class Supervisor {
 public:
  explicit Supervisor(Executor& crew) : crew_(crew), run_(crew.run) {}

  /// Returns why it gave up, if it did.
  std::optional<std::string> supervise(const Round& round) {
    std::atomic<bool> planned = false;
    const std::jthread planner = run_.group.spawn([&](const std::stop_token& stop) {
      plan(crew_, round.first_from, stop);
      planned = true;
    });
    run_.metrics.note_progress();
    for (Instant next_review; !(planned && crew_.drained()) && !run_.group.token().stop_requested() &&
                              run_.board.replan.count() == round.planned_at;) {
      if (Clock::now() >= next_review) {
        next_review = Clock::now() + between_reviews;
        if (auto reason = review()) return reason;
      }
      sleep_for(round_tick, run_.group.token());
    }
    return std::nullopt;
  }

  void collect_dead() {
    for (const DeadTask& dead : crew_.take_dead()) {
      log::write(++deaths_ <= most_logged_deaths ? log::Level::error : log::Level::debug,
                 fmt::format("giving up on {}s {}: {}", unit_of(dead.task.chain_id),
                             to_string(dead.task.blocks), dead.reason));
      run_.metrics.died(crew_.assignment_for(dead.task).job, dead);
    }
  }

 private:
  std::optional<std::string> review() {
    const std::vector<pool::Endpoint> endpoints = run_.endpoints.pool().snapshot();
    crew_.start();
    collect_dead();
    run_.options.on_progress(run_.metrics.progress());

    // A wait for PostgreSQL is no reason to give up on the endpoints.
    const bool is_storing = crew_.is_storing();
    if (is_storing || crew_.is_cut_off()) run_.metrics.note_progress();
    warn_of_slow_commits(is_storing);
    const Duration stalled = run_.metrics.since_progress();
    if (stalled < first_stall_warning) next_warning_ = first_stall_warning;
    if (stalled >= next_warning_) {
      next_warning_ += between_stall_warnings;
      log::warning("nothing has been fetched for {}", format_duration(stalled));
      for (const std::string& line : endpoints::describe_endpoints(run_.endpoints.pool()))
        log::warning("  {}", line);
    }
    const std::optional<Duration> patience = run_.options.patience;
    if (!patience || stalled < *patience || has_reason_to_wait(endpoints, stalled, *patience))
      return std::nullopt;
    return fmt::format("nothing could be fetched for {}. {}", format_duration(stalled),
                       join(endpoints::describe_endpoints(run_.endpoints.pool()), "; "));
  }

  void warn_of_slow_commits(bool is_storing) {
    const Progress progress = run_.metrics.progress();
    const int64_t blocks = progress.totals.blocks + progress.blocks_by_others;
    if (std::exchange(committed_blocks_, blocks) != blocks || !is_storing) {
      committed_at_ = Clock::now();
      next_commit_warning_ = first_stall_warning;
    }
    if (Clock::now() - committed_at_ < next_commit_warning_) return;
    next_commit_warning_ += between_stall_warnings;
    log::warning("PostgreSQL has committed nothing for {}; see pg_stat_activity for a lock or an index build",
                 format_duration(Clock::now() - committed_at_));
  }

  static bool has_reason_to_wait(const std::vector<pool::Endpoint>& endpoints, Duration stalled,
                                 Duration patience) {
    const auto is_limited = [](const pool::Endpoint& endpoint) {
      const bool is_taken = endpoint.is_up() && endpoint.share.usable == 0;
      return is_taken ||
             (endpoint.config.active && endpoint.traffic->lock()->rate.paused_until() + 5s > Clock::now());
    };
    return std::ranges::none_of(endpoints, [](const auto& endpoint) { return endpoint.config.active; }) ||
           (std::ranges::any_of(endpoints, is_limited) && stalled < patience_factor_when_limited * patience);
  }

  Executor& crew_;
  Run& run_;
  Duration next_warning_ = first_stall_warning;
  Duration next_commit_warning_ = first_stall_warning;
  Instant committed_at_ = Clock::now();
  int64_t committed_blocks_ = 0;
  size_t deaths_ = 0;
};

std::unique_ptr<Executor> executor_for(Run& run, Round& round) {
  RunMetrics& metrics = run.metrics;
  const auto put_off = [&metrics](const Job& job, BlockRange blocks) { metrics.put_off(job.key(), blocks); };
  if (round.outstanding != nullptr) {
    const auto count = [&metrics](const Job& job, BlockRange blocks) {
      metrics.found_stored(job.key(), blocks);
      metrics.note_progress();
    };
    return std::make_unique<BrokerExecutor>(run, std::move(round.assignments),
                                            BrokerExecutor::Terms{Lane::backfill, count, put_off},
                                            *round.outstanding);
  }
  const auto settle = [put_off](const Job& job, Delivery& delivery, const store::WriteResult& /*result*/,
                                std::optional<RpcId>) {
    put_off(job, delivery.task().blocks);
    delivery.ack();
  };
  return std::make_unique<LocalExecutor>(
      run, std::move(round.assignments),
      LocalExecutor::Terms{Lane::backfill, queue_capacity, store::Writer::connections_for_bulk(),
                           round.handler, settle});
}

}  // namespace

void run_round(Run& run, Round round) {
  const Heartbeat heartbeat("the backfill");
  run.endpoints.pool().set_blocks(run.metrics.remaining_of_all().span());
  const std::unique_ptr<Executor> crew = executor_for(run, round);
  Supervisor supervisor(*crew);
  const std::optional<std::string> gave_up = supervisor.supervise(round);
  crew->stop();
  supervisor.collect_dead();
  run.group.check();
  if (!gave_up) return;

  log::error("giving up: {}", *gave_up);
  for (const Assignment& one : crew->assignments) {
    for (const BlockRange blocks : run.metrics.remaining(one.job).ranges())
      run.metrics.died(one.job, {one.job.task_for(blocks), *gave_up});
  }
}

}  // namespace ethidx::sync
