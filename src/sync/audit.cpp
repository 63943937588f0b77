#include "ethidx/sync/audit.hpp"

#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "plan/round.hpp"

namespace ethidx::sync {

store::Findings audit(Run& run, BlockRange blocks, bool repair) {
  const Chain& chain = run.endpoints.chain();
  pg::Session session(run.database, run.group.token());
  std::optional<BlockNumber> fork;
  try {
    if (repair) run.canonical.reconcile(false);
  } catch (const chain::DeepFork& found) {
    // The repair may mend all of it, which the caller checks afterwards.
    fork = found.from;
  }

  Guarded<store::Findings> findings;
  const auto compare = [&](pg::Session& own, std::span<const store::Chunk> chunks) {
    std::vector<store::WriteResult> results;
    for (const store::Chunk& chunk : chunks) {
      const store::Findings found = store::audit_chunk(own, chain, chunk, repair);
      findings.lock()->add(found);
      results.push_back({.rows = found.compared_logs});
    }
    return results;
  };
  const Job everything({.chain_id = chain.id, .name = "all"}, TaskCode::events, {blocks},
                       {Verification::receipts, Verification::receipts});
  run.metrics.set_remaining({{everything.key(), {blocks}}});
  run_round(run, {{{everything}}, compare, run.board.replan.count()});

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
