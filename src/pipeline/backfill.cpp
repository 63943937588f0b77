#include "ethidx/pipeline/backfill.hpp"

#include "bookkeeper.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/indexes.hpp"
#include "ethidx/store/streams.hpp"
#include "reorg.hpp"

namespace ethidx::pipeline {
namespace {

// A further round follows a reorg or a lie.
constexpr int most_rounds = 20;
constexpr auto maintenance_interval = 1s;

RangeSet uncovered(store::Connection& db, const Job& job, Verification level) {
  RangeSet blocks = job.blocks;
  blocks.remove(store::covered_blocks(db, job.stream->id, TaskCode::events, job.blocks.span(), level));
  return blocks;
}

StreamResult result_of(store::Connection& db, const Job& job) {
  StreamResult result{job, uncovered(db, job, job.levels.least)};
  int64_t counted_higher = 0;
  for (const Verification level : {Verification::receipts, Verification::bloom, Verification::checked}) {
    result.blocks_at[level] =
        job.blocks.block_count() - uncovered(db, job, level).block_count() - counted_higher;
    counted_higher += result.blocks_at[level];
  }
  return result;
}

class Backfill {
 public:
  Backfill(Run& run, std::vector<Job> jobs)
      : run_(run),
        chain_(run.endpoints.chain()),
        jobs_(std::move(jobs)),
        session_(run.database, run.group.token()),
        view_(run.endpoints, run.group),
        indexes_(run.database, chain_, run.group.token()),
        books_(run) {}

  std::vector<StreamResult> complete() {
    try {
      fetch_in_rounds();
      run_.decoder.finish();
      indexes_.build_due({});
      run_.group.check();
    } catch (const Cancelled&) {
      run_.group.rethrow_failure();
      books_.set_status("interrupted");
      throw;
    }
    std::vector<StreamResult> results;
    for (const Job& job : jobs_)
      results.push_back(session_.run([&](store::Connection& db) { return result_of(db, job); }));
    const bool whole =
        std::ranges::all_of(results, [](const StreamResult& result) { return result.missing.empty(); });
    books_.set_status(whole ? "completed" : "incomplete");
    return results;
  }

 private:
  void fetch_in_rounds() {
    const auto store_chunks = [this](store::Session& session, std::span<const store::Chunk> chunks) {
      return store::store_chunks(session, chain_, chunks);
    };
    for (int round = 0; plan_round() && round < most_rounds; ++round) {
      const std::jthread decoding =
          run_.group.repeat(maintenance_interval, [this] { run_.decoder.catch_up(); });
      const std::jthread indexing = run_.group.repeat(
          maintenance_interval, [this] { indexes_.build_due(run_.ledger.remaining_of_all()); });
      run_tasks(run_, jobs_, store_chunks);
    }
  }

  /// Returns whether there is anything to fetch.
  bool plan_round() {
    remove_orphans(session_, chain_, view_, run_.tip);
    adopt_doubted_coverage();
    books_.set_jobs(jobs_);
    const std::vector<DeadTask> dead = run_.ledger.dead_tasks();
    for (const Job& job : jobs_) {
      RangeSet blocks =
          session_.run([&](store::Connection& db) { return uncovered(db, job, job.levels.least); });
      for (const DeadTask& one : dead) {
        if (one.task.stream == job.stream->name) blocks.remove(one.task.blocks);
      }
      run_.ledger.set_remaining(job.stream->name, std::move(blocks));
    }
    return run_.ledger.progress().blocks_left > 0;
  }

  /// Runs while nothing is being written, so that none of a liar's work can land afterwards.
  void adopt_doubted_coverage() {
    run_.endpoints.save_reports(session_);
    RangeSet doubted;
    for (const store::CoveredRange& range : session_.transaction(
             [&](store::Connection& db) { return store::withdraw_doubted_coverage(db, chain_.id); })) {
      job_for(range.stream_id).blocks.add(range.blocks);
      doubted.add(range.blocks);
    }
    if (!doubted.empty())
      log::warning("fetching {} again that came from a quarantined endpoint",
                   counted(doubted.block_count(), "block"));
  }

  Job& job_for(StreamId id) {
    const auto job = std::ranges::find(jobs_, id, [](const Job& each) { return each.stream->id; });
    if (job != jobs_.end()) return *job;
    const auto stream = std::make_shared<Stream>(
        session_.run([&](store::Connection& db) { return store::load_stream(db, id); }));
    return jobs_.emplace_back(Job{stream, {}, level_bounds(stream->filter, std::nullopt)});
  }

  Run& run_;
  const Chain& chain_;
  std::vector<Job> jobs_;
  store::Session session_;
  ChainView view_;
  store::IndexKeeper indexes_;
  Bookkeeper books_;
};

}  // namespace

std::vector<StreamResult> backfill(Run& run, std::vector<Job> jobs) {
  return Backfill(run, std::move(jobs)).complete();
}

}  // namespace ethidx::pipeline
