#include "ethidx/sync/backfill.hpp"

#include "broker/broker_worker.hpp"
#include "plan/planner.hpp"
#include "upkeep/metrics_flusher.hpp"
#include "upkeep/reviewer.hpp"
#include "upkeep/upkeep.hpp"

namespace ethidx::sync {
namespace {

// Each time that the scheduler is idle, a reorg, a lie or a cross-check may give it more work.
constexpr int most_rounds = 20;

/// Cross-checks what rests on one endpoint's word. Returns whether that raised a doubt.
bool review_finds_doubt(Run& run, pg::Session& session) {
  const auto newest_doubt = [&](pg::Connection& db) { return store::newest_doubt(db, run.chain().id); };
  const std::string before = session.run(newest_doubt);
  Reviewer(run, session, run.group.token()).review_all();
  return session.run(newest_doubt) != before;
}

/// Returns the jobs as they were at the end, with those of other streams that have suspect blocks.
JobGroup store_all(Run& run, pg::Session& session) {
  Dispatcher dispatcher(run, false);
  std::unique_ptr<BrokerWorker> workers = BrokerWorker::open(run);
  Planner planner(run, dispatcher, std::nullopt);
  planner.refresh();
  Upkeep upkeep(run, dispatcher, false);

  const auto is_idle = [&] { return dispatcher.scheduler()->is_backfill_idle(); };
  for (int rounds = 0; rounds < most_rounds; ++rounds) {
    if (is_idle() && !review_finds_doubt(run, session)) break;
    for (; !is_idle(); run.group.check()) planner.refresh_if_due(run.group.token());
    // The checks wait for the endpoints and the builds for PostgreSQL, so they run side by side.
    upkeep.hurry();
    planner.refresh();
  }
  if (!is_idle())
    dispatcher.update([](Scheduler& scheduler) {
      scheduler.give_up("each check of the stored blocks has raised new doubts");
    });
  workers.reset();
  upkeep.finish();
  run.group.check();
  return dispatcher.scheduler()->jobs();
}

}  // namespace

StreamResult result_of(pg::Connection& db, const Job& job) {
  const auto uncovered_at = [&](Verification level) {
    return store::uncovered_blocks(db, job.stream->id, job.task, job.blocks, level);
  };
  StreamResult result{job, store::missing_blocks(db, job.stream->id, job.task, job.blocks, job.levels.least),
                      uncovered_at(job.levels.least)};
  result.removed.remove(result.missing);
  const RangeSet not_stored = uncovered_at(Verification::checked);
  result.below_level = result.missing;
  result.below_level.remove(not_stored);
  int64_t counted_higher = 0;
  for (const Verification level : {Verification::receipts, Verification::bloom, Verification::checked}) {
    result.blocks_at[level] = job.blocks.block_count() - uncovered_at(level).block_count() - counted_higher;
    counted_higher += result.blocks_at[level];
  }
  RangeSet unconfirmed = job.blocks;
  unconfirmed.remove(not_stored);
  unconfirmed.remove(store::confirmed_blocks(db, job.stream->id, job.task));
  result.unconfirmed = unconfirmed.block_count();
  return result;
}

std::vector<StreamResult> backfill(Run& run) {
  MetricsFlusher flusher(run);
  pg::Session session(run.database, run.group.token());
  JobGroup jobs;
  try {
    jobs = store_all(run, session);
  } catch (const Cancelled&) {
    run.group.rethrow_failure();
    flusher.set_status("interrupted");
    throw;
  }

  std::vector<StreamResult> results;
  for (const auto& job : jobs)
    results.push_back(session.run([&](pg::Connection& db) { return result_of(db, *job); }));
  const bool whole =
      std::ranges::all_of(results, [](const StreamResult& result) { return result.missing.empty(); });
  flusher.set_status(whole ? "completed" : "incomplete");
  return results;
}

}  // namespace ethidx::sync
