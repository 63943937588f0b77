#include "ethidx/sync/audit.hpp"

#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "execute/dispatcher.hpp"
#include "row_audit.hpp"

namespace ethidx::sync {
namespace {

using ChunkAudit = datasets::Findings(pg::Session&, const Chain&, const store::Chunk&, bool repair);

datasets::Findings audit_job(Run& run, const std::shared_ptr<Job>& job, ChunkAudit* audit_one, bool repair) {
  Guarded<datasets::Findings> findings;
  const auto compare = [&](pg::Session& own, std::span<const store::Chunk> chunks) {
    std::vector<store::WriteResult> results;
    for (const store::Chunk& chunk : chunks) {
      const datasets::Findings found = audit_one(own, run.chain(), chunk, repair);
      findings.lock()->add(found);
      results.push_back({.rows = found.compared_logs});
    }
    return results;
  };
  run.endpoints.pool().set_blocks(job->blocks.span());
  Dispatcher dispatcher(run, false, compare);
  dispatcher.update([&](Scheduler& scheduler) {
    scheduler.finish_reading({{job, job->blocks}}, 0, Clock::now());
  });
  for (; !dispatcher.scheduler()->is_backfill_idle(); sleep_for(10ms, run.group.token())) run.group.check();
  return findings.copy();
}

/// What the streams have of the datasets other than events. Each is fetched at the strongest level there is.
std::vector<std::shared_ptr<Job>> other_jobs(pg::Connection& db, ChainId chain_id, BlockRange blocks) {
  std::vector<std::shared_ptr<Job>> jobs;
  for (const auto& dataset : store::datasets_of(family_of(chain_id))) {
    const store::Table& table = dataset->table;
    if (table.task == TaskCode::events) continue;
    std::map<StreamId, RangeSet> covered;
    for (const store::CoveredRange& range : store::coverage_within(db, chain_id, table.task, blocks))
      covered[range.stream_id].add(range.blocks.within(blocks));
    for (auto& [stream_id, own] : covered) {
      jobs.push_back(
          std::make_shared<Job>(store::load_stream(db, stream_id), table.task, std::move(own),
                                LevelBounds{Verification::checked, table.strongest_by_default, true}));
      jobs.back()->keeps_answers = true;
    }
  }
  return jobs;
}

/// The blocks of which no stream has anything left.
RangeSet wholly_removed(pg::Connection& db, ChainId chain_id) {
  RangeSet blocks;
  for (const auto& dataset : store::datasets_of(family_of(chain_id)))
    blocks.add(store::blocks_with_removals(db, chain_id, dataset->table.task));
  blocks.remove(store::stored_blocks(db, chain_id));
  return blocks;
}

}  // namespace

datasets::Findings audit(Run& run, BlockRange blocks, bool repair) {
  const Chain& chain = run.endpoints.chain();
  pg::Session session(run.database, run.group.token());
  std::optional<BlockNumber> fork;
  try {
    if (repair) run.canonical.reconcile(false);
  } catch (const chain::DeepFork& found) {
    // The repair may mend all of it, which the caller checks afterwards.
    fork = found.from;
  }

  const auto others = session.run([&](pg::Connection& db) { return other_jobs(db, chain.id, blocks); });
  // Blocks of which only other datasets were asked for lack no events.
  RangeSet with_events{blocks};
  RangeSet removed =
      session.run([&](pg::Connection& db) { return wholly_removed(db, chain.id); }).within({blocks});
  with_events.remove(removed);
  for (const auto& job : others) with_events.remove(job->blocks);
  with_events.add(
      session.run([&](pg::Connection& db) { return store::wanted_blocks(db, chain.id, TaskCode::events); })
          .within({blocks}));
  std::vector<std::pair<std::shared_ptr<Job>, ChunkAudit*>> audits;
  if (!with_events.empty()) {
    audits.emplace_back(
        std::make_shared<Job>(Stream{.chain_id = chain.id, .name = "all"}, TaskCode::events, with_events,
                              LevelBounds{Verification::receipts, Verification::receipts}),
        datasets::audit_chunk);
  }
  for (const auto& job : others) audits.emplace_back(job, audit_rows);

  removed.remove(with_events);
  datasets::Findings findings{.removed = removed};
  RangeSet unchecked;
  for (const auto& [job, audit_one] : audits) {
    if (job->factory) job->factory->refresh(session, chain);
    const datasets::Findings found = audit_job(run, job, audit_one, repair);
    RangeSet left = job->blocks;
    left.remove(found.compared);
    unchecked.add(left);
    findings.add(found);
  }
  findings.compared.remove(unchecked);

  if (repair) {
    if (const auto mended = findings.compared.first_within(all_blocks); fork && mended)
      run.canonical.note_mended(*mended, *fork);
    session.run([&](pg::Connection& db) { store::forget_mended_tasks(db, chain.id); });
    run.decoder.finish();
    store::IndexKeeper(run.database, chain, run.group.token()).build_due({});
  }
  return findings;
}

}  // namespace ethidx::sync
