#include "ethidx/pipeline/run.hpp"

#include <unistd.h>

#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "worker.hpp"

namespace ethidx::pipeline {
namespace {

constexpr size_t queue_capacity = 2;
constexpr int most_default_workers = 64;
constexpr auto tick = 10ms;
constexpr auto between_reviews = 100ms;
constexpr auto first_stall_warning = 10s;
constexpr auto between_stall_warnings = 30s;
constexpr auto last_commit_patience = 3s;
constexpr size_t most_logged_deaths = 10;
// Waiting out a rate limit is worth more patience than waiting for a fault to pass.
constexpr int patience_factor_when_limited = 20;

/// Enough for every endpoint that is up and every core, and to fill the round trips to a lone one.
int default_workers(const std::vector<pool::Endpoint>& endpoints) {
  int up = 0;
  int slots = 0;
  for (const pool::Endpoint& endpoint : endpoints) {
    up += endpoint.is_up() ? 1 : 0;
    slots += endpoint.is_up() ? endpoint.config.slots : 0;
  }
  const int wanted = std::max({up, static_cast<int>(std::thread::hardware_concurrency()), default_slots});
  return std::clamp(std::min(wanted, slots), 1, most_default_workers);
}

/// Publishes each job's blocks in turn, only as fast as the queue takes them.
void plan(Workshop& shop, const std::stop_token& stop) {
  std::map<std::string, RangeSet> unplanned;
  for (const auto& [name, job] : shop.jobs) unplanned[name] = shop.run.ledger.remaining(name);
  for (bool more = true; std::exchange(more, false);) {
    for (auto& [name, blocks] : unplanned) {
      const std::optional<BlockRange> gap = blocks.first_within(all_blocks);
      if (!gap) continue;
      const PacedJob& job = shop.jobs.at(name);
      const Task task{TaskCode::events, job.job.stream->chain_id, name, gap->first(job.pace.task_blocks())};
      if (!shop.transport.publish(task, Lane::backfill, stop)) throw Cancelled();
      blocks.remove(task.blocks);
      more = true;
    }
  }
}

/// Watches over one round: hires workers, collects dead tasks, and speaks up when nothing moves.
class Supervisor {
 public:
  explicit Supervisor(Workshop& shop) : shop_(shop), run_(shop.run) {}

  /// Returns why it gave up, if it did.
  std::optional<std::string> supervise() {
    std::atomic<bool> planned = false;
    const std::jthread planner = run_.group.spawn([&](const std::stop_token& stop) {
      plan(shop_, stop);
      planned = true;
    });
    run_.ledger.note_progress();
    for (Instant next_review;
         !(planned && shop_.transport.drained()) && !run_.group.token().stop_requested();) {
      if (Clock::now() >= next_review) {
        next_review = Clock::now() + between_reviews;
        if (auto reason = review()) return reason;
      }
      sleep_for(tick, run_.group.token());
    }
    return std::nullopt;
  }

  void dismiss_workers() {
    for (std::jthread& worker : workers_) worker.request_stop();
    workers_.clear();
  }

  void collect_dead() {
    for (const DeadTask& dead : shop_.transport.take_dead()) {
      log::write(++deaths_ <= most_logged_deaths ? log::Level::error : log::Level::debug,
                 fmt::format("giving up on blocks {}: {}", to_string(dead.task.blocks), dead.reason));
      run_.ledger.died(dead);
    }
  }

 private:
  std::optional<std::string> review() {
    const std::vector<pool::Endpoint> endpoints = run_.endpoints.pool().snapshot();
    hire(run_.options.workers.value_or(default_workers(endpoints)));
    collect_dead();
    run_.options.on_progress(run_.ledger.progress());

    // A wait for PostgreSQL is no reason to give up on the endpoints.
    const bool is_storing = !shop_.writer.idle() || shop_.decoding > 0;
    if (is_storing) run_.ledger.note_progress();
    warn_of_slow_commits(is_storing);
    const Duration stalled = run_.ledger.since_progress();
    if (stalled < first_stall_warning) next_warning_ = first_stall_warning;
    if (stalled >= next_warning_) {
      next_warning_ += between_stall_warnings;
      log::warning("nothing has been fetched for {}", format_duration(stalled));
      for (const std::string& line : describe_endpoints(run_.endpoints.pool())) log::warning("  {}", line);
    }
    if (stalled < run_.options.patience || has_reason_to_wait(endpoints, stalled)) return std::nullopt;
    return fmt::format("nothing could be fetched for {}. {}", format_duration(stalled),
                       join(describe_endpoints(run_.endpoints.pool()), "; "));
  }

  void warn_of_slow_commits(bool is_storing) {
    const int64_t blocks = run_.ledger.progress().totals.blocks;
    if (std::exchange(committed_blocks_, blocks) != blocks || !is_storing) {
      committed_at_ = Clock::now();
      next_commit_warning_ = first_stall_warning;
    }
    if (Clock::now() - committed_at_ < next_commit_warning_) return;
    next_commit_warning_ += between_stall_warnings;
    log::warning("PostgreSQL has committed nothing for {}; see pg_stat_activity for a lock or an index build",
                 format_duration(Clock::now() - committed_at_));
  }

  [[nodiscard]] bool has_reason_to_wait(const std::vector<pool::Endpoint>& endpoints,
                                        Duration stalled) const {
    const auto is_limited = [](const pool::Endpoint& endpoint) {
      return endpoint.config.active && endpoint.traffic->lock()->rate.paused_until() + 5s > Clock::now();
    };
    return std::ranges::none_of(endpoints, [](const auto& endpoint) { return endpoint.config.active; }) ||
           (std::ranges::any_of(endpoints, is_limited) &&
            stalled < patience_factor_when_limited * run_.options.patience);
  }

  void hire(int wanted) {
    for (shop_.workers = std::max<int>(shop_.workers, wanted); static_cast<int>(workers_.size()) < wanted;) {
      const std::string name = fmt::format("worker-{}-{}", getpid(), workers_.size() + 1);
      workers_.push_back(
          run_.group.spawn([this, name](const std::stop_token& stop) { Worker(shop_, name).work(stop); }));
    }
  }

  Workshop& shop_;
  Run& run_;
  Duration next_warning_ = first_stall_warning;
  Duration next_commit_warning_ = first_stall_warning;
  Instant committed_at_ = Clock::now();
  int64_t committed_blocks_ = 0;
  size_t deaths_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace

LevelBounds level_bounds(const Filter& filter, std::optional<Verification> asked) {
  if (asked) return {*asked, *asked};
  return {Verification::checked, filter.selects_all() ? Verification::receipts : Verification::checked};
}

void run_tasks(Run& run, const std::vector<Job>& jobs, const store::ChunkHandler& handler) {
  std::map<std::string, PacedJob> paced;
  for (const Job& job : jobs) paced[job.stream->name].job = job;
  run.endpoints.pool().set_blocks(run.ledger.remaining_of_all().span());

  const std::unique_ptr<Transport> transport = run.options.make_transport(queue_capacity);
  store::Writer writer(run.database, handler,
                       [&](const std::exception_ptr& failure) { run.group.fail(failure); });
  Workshop shop{run, paced, *transport, writer};
  Supervisor supervisor(shop);
  const std::optional<std::string> gave_up = supervisor.supervise();
  supervisor.dismiss_workers();
  writer.wait_until_idle(last_commit_patience);
  supervisor.collect_dead();
  run.group.check();
  if (!gave_up) return;

  log::error("giving up: {}", *gave_up);
  for (const Job& job : jobs) {
    for (const BlockRange blocks : run.ledger.remaining(job.stream->name).ranges()) {
      run.ledger.died({{TaskCode::events, job.stream->chain_id, job.stream->name, blocks}, *gave_up});
    }
  }
}

}  // namespace ethidx::pipeline
