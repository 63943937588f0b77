#include "broker_worker.hpp"

#include <unistd.h>
#include "ethidx/base/log.hpp"
#include "ethidx/base/process.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"

namespace ethidx::sync {
namespace {

constexpr auto broker_worker_tick = 100ms;
constexpr auto between_reports = 500ms;
constexpr auto between_refreshes = 5s;
constexpr auto patience_with_endpoints = 3s;
constexpr auto between_warnings = 1min;
constexpr size_t most_deaths_in_log = 10;

std::string process_name() {
  return fmt::format("{}-{}", host_name(), getpid());
}

}  // namespace

// The planner reads from the database what was stored, so it need not be told.
BrokerWorker::LaneWorkers::LaneWorkers(Run& run, HeadPoller& poller, Lane lane)
    : resolver(run, poller),
      pool(run, {.lane = lane,
                 .transport = run.options.broker->transport_for(run.chain().id, SIZE_MAX),
                 .handler = storing(run.chain()),
                 .resolve = std::bind_front(&TaskResolver::resolve, &resolver),
                 .on_written = [](auto&...) {},
                 .process = process_name()}) {}

std::unique_ptr<BrokerWorker> BrokerWorker::open(Run& run) {
  return run.options.broker != nullptr && run.options.workers != 0 ? std::make_unique<BrokerWorker>(run)
                                                                   : nullptr;
}

BrokerWorker::BrokerWorker(Run& run)
    : chain_(run.database, run.endpoints, run.group),
      run_{run.database, run.endpoints, run.decoder,        run.metrics,
           run.board,    run.group,     chain_.canonical(), run.options},
      manager_(run.group.spawn([this](const std::stop_token& stop) { manage(stop); })),
      refresher_(run.group.spawn([this](const std::stop_token& stop) {
        const std::unique_ptr<ChainSource> source = run_.endpoints.make_source();
        while (sleep_for(between_refreshes, stop)) poller_.refresh(run_.tip().head, *source, stop);
      })) {}

BrokerWorker::~BrokerWorker() {
  manager_ = {};
  for (LaneWorkers* const lane : {&head_, &backfill_}) lane->pool.stop_threads();
  try {
    const Deadline briefly(2s);
    pg::Session session(run_.database, briefly.token());
    record_dead(session);
    session.run(
        [&](pg::Connection& db) { store::remove_worker_report(db, process_name(), run_.chain().id); });
  } catch (const std::exception& failure) {
    log::debug("could not record that the workers have left: {}", failure.what());
  }
}

void BrokerWorker::manage(const std::stop_token& stop) {
  pg::Session session(run_.database, stop);
  Instant next_report;
  int reported_threads = -1;
  do {
    const int threads = update_threads();
    record_dead(session);
    if (std::exchange(reported_threads, threads) == threads && Clock::now() < next_report) continue;
    next_report = Clock::now() + between_reports;
    session.run([&](pg::Connection& db) {
      store::save_worker_report(db, process_name(), run_.chain().id,
                                {threads, backfill_.pool.is_storing(), run_.options.broker->tasks_in_hand()});
    });
  } while (sleep_for(broker_worker_tick, stop));
}

// With no endpoint it would only keep tasks from processes that have one.
int BrokerWorker::update_threads() {
  if (std::ranges::any_of(run_.endpoints.pool().snapshot(), &pool::Endpoint::is_up)) {
    served_at_ = Clock::now();
    for (LaneWorkers* const lane : {&head_, &backfill_}) lane->pool.start_threads();
  }
  if (Clock::now() - served_at_ < patience_with_endpoints) return backfill_.pool.size;
  for (LaneWorkers* const lane : {&head_, &backfill_}) lane->pool.stop_threads();
  if (Clock::now() >= next_warning_) {
    next_warning_ = Clock::now() + between_warnings;
    const std::string reasons = join(endpoints::describe_endpoints(run_.endpoints.pool()), "; ");
    log::warning("taking no tasks, since no endpoint can be used ({})",
                 reasons.empty() ? "none is active, or they are on another host's loopback" : reasons);
  }
  return 0;
}

void BrokerWorker::record_dead(pg::Session& session) {
  if (Clock::now() - deaths_since_ > between_warnings)
    std::tie(deaths_since_, deaths_) = std::pair(Clock::now(), 0);
  for (LaneWorkers* const lane : {&head_, &backfill_}) {
    for (const DeadTask& dead : lane->pool.setup.transport->take_dead()) {
      const Task& task = dead.task;
      log::write(++deaths_ <= most_deaths_in_log ? log::Level::error : log::Level::debug,
                 fmt::format("the task for blocks {} goes to the dead queue: {}", to_string(task.blocks),
                             dead.reason));
      session.transaction([&](pg::Connection& db) {
        // Of a foreign task that was never admitted, no block is missing.
        const std::optional<store::Want> want = store::want_for(db, task);
        if (!want || (task.is_foreign && !want->blocks.contains(task.blocks.to))) return;
        store::record_dead_task(db, want->stream_id, dead, task.levels.value_or(LevelBounds{}).least);
      });
    }
  }
}

}  // namespace ethidx::sync
