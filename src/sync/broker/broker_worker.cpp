#include "broker_worker.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"

namespace ethidx::sync {
namespace {

constexpr auto workshop_tick = 100ms;
constexpr auto between_reports = 500ms;
constexpr auto between_refreshes = 5s;
constexpr auto patience_with_endpoints = 3s;
constexpr auto between_warnings = 1min;
constexpr size_t most_deaths_in_log = 10;
constexpr auto pause_after_fork = 100ms;
constexpr size_t most_refusals = 8;

RunOptions served_by_broker(RunOptions options, ChainId chain_id) {
  options.make_transport = [&broker = *options.broker, chain_id](size_t capacity) {
    return broker.transport_for(chain_id, capacity);
  };
  return options;
}

// Another endpoint may be on the right fork. If the stored blocks are the orphans, only a planner mends that.
void settle(const Job& /*job*/, Delivery& delivery, const store::WriteResult& result,
            std::optional<RpcId> endpoint) {
  if (result.outcome == store::WriteResult::Outcome::stored) return delivery.ack();
  Task again = delivery.task();
  again.avoid(endpoint.value_or(0));
  if (again.failed_on.size() < most_refusals) return delivery.retry({again}, pause_after_fork);
  again.is_foreign
      ? delivery.dead_letter("they do not fit the stored blocks, which `ethidx retry` checks first")
      : delivery.ack();
}

}  // namespace

BrokerWorker::Bench::Bench(Run& run, HeadPoller& lookout, Lane lane)
    : intake(run, lookout),
      crew(run, {},
           {lane, SIZE_MAX, lane == Lane::head ? 1 : store::Writer::connections_for_bulk(),
            storing(run.chain()), settle, std::bind_front(&TaskResolver::take_up, &intake)}) {}

std::unique_ptr<BrokerWorker> BrokerWorker::open(Run& run) {
  return run.options.broker != nullptr && run.options.workers != 0 ? std::make_unique<BrokerWorker>(run)
                                                                   : nullptr;
}

BrokerWorker::BrokerWorker(Run& run)
    : chain_(run.database, run.endpoints, run.group),
      run_{run.database, run.endpoints, run.decoder,        run.metrics,
           run.board,    run.group,     chain_.canonical(), served_by_broker(run.options, run.chain().id)},
      manager_(run.group.spawn([this](const std::stop_token& stop) { manage(stop); })),
      refresher_(run.group.spawn([this](const std::stop_token& stop) {
        const std::unique_ptr<ChainSource> source = run_.endpoints.make_source();
        while (sleep_for(between_refreshes, stop)) lookout_.refresh(run_.tip().head, *source, stop);
      })) {}

BrokerWorker::~BrokerWorker() {
  manager_ = {};
  for (Bench* const bench : {&head_, &backfill_}) bench->crew.dismiss();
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
    const int threads = staff();
    record_dead(session);
    if (std::exchange(reported_threads, threads) == threads && Clock::now() < next_report) continue;
    next_report = Clock::now() + between_reports;
    session.run([&](pg::Connection& db) {
      store::save_worker_report(db, process_name(), run_.chain().id,
                                {threads, backfill_.crew.is_storing(), run_.options.broker->tasks_in_hand()});
    });
  } while (sleep_for(workshop_tick, stop));
}

// With no endpoint it would only keep tasks from processes that have one.
int BrokerWorker::staff() {
  if (std::ranges::any_of(run_.endpoints.pool().snapshot(), &pool::Endpoint::is_up)) {
    served_at_ = Clock::now();
    for (Bench* const bench : {&head_, &backfill_}) bench->crew.start();
  }
  if (Clock::now() - served_at_ < patience_with_endpoints) return backfill_.crew.size;
  for (Bench* const bench : {&head_, &backfill_}) bench->crew.dismiss();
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
  for (Bench* const bench : {&head_, &backfill_}) {
    for (const DeadTask& dead : bench->crew.take_dead()) {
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
