#include "ethidx/sync/backfill.hpp"

#include "broker/broker_worker.hpp"
#include "plan/history.hpp"
#include "upkeep/metrics_flusher.hpp"

namespace ethidx::sync {
namespace {

// A further round follows a reorg, a lie or a factory's parent.
constexpr int most_rounds = 20;

StreamResult result_of(History& history, pg::Session& session, const Job& job) {
  StreamResult result{job, history.uncovered(job, job.blocks, job.levels.least)};
  int64_t counted_higher = 0;
  for (const Verification level : {Verification::receipts, Verification::bloom, Verification::checked}) {
    result.blocks_at[level] =
        job.blocks.block_count() - history.uncovered(job, job.blocks, level).block_count() - counted_higher;
    counted_higher += result.blocks_at[level];
  }
  RangeSet unconfirmed = job.blocks;
  unconfirmed.remove(history.uncovered(job, job.blocks, Verification::checked));
  unconfirmed.remove(
      session.run([&](pg::Connection& db) { return store::confirmed_blocks(db, job.stream->id, job.task); }));
  result.unconfirmed = unconfirmed.block_count();
  return result;
}

}  // namespace

std::vector<StreamResult> backfill(Run& run) {
  MetricsFlusher books(run);
  History history(run);
  try {
    std::unique_ptr<BrokerWorker> workshop = BrokerWorker::open(run);
    for (int rounds = 0; rounds < most_rounds;) {
      if (history.plan()) {
        if (history.fetch()) ++rounds;
      } else if (history.review()) {
        ++rounds;
      } else {
        break;
      }
    }
    workshop.reset();
    history.finish();
    run.group.check();
  } catch (const Cancelled&) {
    run.group.rethrow_failure();
    books.set_status("interrupted");
    throw;
  }
  std::vector<StreamResult> results;
  pg::Session session(run.database, run.group.token());
  for (const Job& job : history.jobs()) results.push_back(result_of(history, session, job));
  const bool whole =
      std::ranges::all_of(results, [](const StreamResult& result) { return result.missing.empty(); });
  books.set_status(whole ? "completed" : "incomplete");
  return results;
}

}  // namespace ethidx::sync
