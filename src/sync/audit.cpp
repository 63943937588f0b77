#include "ethidx/sync/audit.hpp"

#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "execute/dispatcher.hpp"

namespace ethidx::sync {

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

  Guarded<datasets::Findings> findings;
  const auto compare = [&](pg::Session& own, std::span<const store::Chunk> chunks) {
    std::vector<store::WriteResult> results;
    for (const store::Chunk& chunk : chunks) {
      const datasets::Findings found = datasets::audit_chunk(own, chain, chunk, repair);
      findings.lock()->add(found);
      results.push_back({.rows = found.compared_logs});
    }
    return results;
  };
  const auto everything =
      std::make_shared<Job>(Stream{.chain_id = chain.id, .name = "all"}, TaskCode::events, RangeSet{blocks},
                            LevelBounds{Verification::receipts, Verification::receipts});
  {
    run.endpoints.pool().set_blocks(blocks);
    Dispatcher dispatcher(run, false, compare);
    dispatcher.update([&](Scheduler& scheduler) {
      scheduler.finish_reading({{everything, {blocks}}}, 0, Clock::now());
    });
    for (; !dispatcher.scheduler()->is_backfill_idle(); sleep_for(10ms, run.group.token())) run.group.check();
  }

  if (repair) {
    if (const auto mended = findings.copy().compared.first_within(all_blocks); fork && mended)
      run.canonical.note_mended(*mended, *fork);
    session.run([&](pg::Connection& db) { store::forget_mended_tasks(db, chain.id); });
    run.decoder.finish();
    store::IndexKeeper(run.database, chain, run.group.token()).build_due({});
  }
  return findings.copy();
}

}  // namespace ethidx::sync
