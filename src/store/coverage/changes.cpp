#include "ethidx/store/coverage/changes.hpp"

#include "ethidx/store/catalog/contract_facts.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/anchors.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {

void announce(pg::Connection& db, ChainId chain_id, std::string_view kind, BlockRange blocks) {
  db.defer(R"(SELECT pg_notify('ethidx', json_build_object('schema', current_schema, 'chain_id', $1::bigint,
                'kind', $2::text, 'from_block', $3::bigint, 'to_block', $4::bigint)::text))",
           chain_id, kind, blocks.from, blocks.to);
}

void record_change(pg::Connection& db, ChainId chain_id, std::string_view kind, BlockRange blocks,
                   std::optional<std::pair<StreamId, TaskCode>> only) {
  db.query(
      "INSERT INTO changes (chain_id, kind, from_block, to_block, stream_id, task) VALUES ($1, $2, $3, $4, "
      "nullif($5, 0), $6)",
      chain_id, kind, blocks.from, blocks.to, only ? std::optional(only->first) : std::nullopt,
      only ? std::optional(to_string(only->second)) : std::nullopt);
  announce(db, chain_id, kind, blocks);
}

int64_t remove_blocks(pg::Connection& db, const Chain& chain, BlockRange blocks, std::string_view kind) {
  lock_chain_alone(db, chain.id);
  RangeSet covered = remove_coverage(db, chain.id, blocks);
  for (const SuspectRange& suspect : suspect_ranges(db, chain.id, blocks)) {
    clear_suspicion(db, suspect);
    covered.add(suspect.blocks);
  }
  // A reorg must not keep readers out.
  for (const auto& dataset : datasets_of(family_of(chain.id)))
    dataset->remove(db, chain, blocks, kind != "reorg");
  rewind_factories(db, chain.id, blocks.from);
  forget_unfinalized_blocks(db, chain.id, blocks);
  forget_anchors(db, chain.id, blocks);
  forget_contract_facts(db, chain.id, blocks);
  if (!covered.empty()) record_change(db, chain.id, kind, covered.span());
  return covered.block_count();
}

}  // namespace ethidx::store
