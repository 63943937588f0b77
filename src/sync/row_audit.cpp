#include "row_audit.hpp"

#include "ethidx/endpoints/answers.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/changes.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"

namespace ethidx::sync {
namespace {

void mend(pg::Connection& db, const Chain& chain, const store::Chunk& chunk, const RangeSet& blocks,
          std::span<const store::Partition> partitions) {
  const Stream& stream = *chunk.stream;
  store::add_repaired_blocks(db, chain.id, chunk.unfinalized, chunk.blocks);
  // Rows that are covered at a higher level would otherwise be kept.
  for (const BlockRange range : blocks.ranges())
    store::set_coverage(db, stream, chunk.task, range, chunk.provenance);
  store::Replacement part{&chunk, blocks};
  chunk.dataset().replace(db, chain, {&part, 1}, partitions);
  chunk.dataset().note_covered(db, chunk, blocks.span());
  store::record_change(db, chain.id, "repair", blocks.span(), {{stream.id, chunk.task}});
}

}  // namespace

datasets::Findings audit_rows(pg::Session& session, const Chain& chain, const store::Chunk& chunk,
                              bool repair) {
  const std::vector<store::Partition> partitions =
      repair ? store::ensure_partitions(session, chain, {&chunk, 1}) : std::vector<store::Partition>();
  return session.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, chain.id, {chunk.blocks});
    datasets::Findings findings{.compared = {chunk.blocks}};
    // Two endpoints differ on these, so neither answer is a measure.
    findings.compared.remove(chunk.disputed);
    findings.compared_rows[chunk.task] = static_cast<int64_t>(endpoints::row_count(*chunk.answer));
    const Fetched stored = chunk.dataset().stored_answer(db, *chunk.stream, findings.compared);
    findings.faulty = endpoints::differing_blocks(stored, *chunk.answer, findings.compared);
    for (const BlockRange range : findings.faulty.ranges()) {
      for (BlockNumber block = range.from; block <= range.to; ++block) {
        const endpoints::Differences found = endpoints::differences_in(stored, *chunk.answer, block);
        findings.missing += found.missing;
        findings.extra += found.extra;
        findings.altered += found.altered;
      }
    }
    if (repair && !findings.faulty.empty()) mend(db, chain, chunk, findings.faulty, partitions);
    return findings;
  });
}

}  // namespace ethidx::sync
