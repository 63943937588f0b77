#include "ethidx/store/catalog/contract_facts.hpp"

namespace ethidx::store {

void forget_contract_facts(pg::Connection& db, ChainId chain_id, BlockRange blocks) {
  for (const char* table :
       {"contract_deployments", "proxy_readings", "contract_calls", "block_times", "erc20_checks"}) {
    db.defer(fmt::format("DELETE FROM {} WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3", table),
             chain_id, blocks.from, blocks.to);
  }
  db.defer(R"(
      WITH gone AS (DELETE FROM seen_contracts WHERE chain_id = $1 AND first_block BETWEEN $2 AND $3 RETURNING address),
           tokens AS (DELETE FROM token_metadata t USING gone WHERE chain_id = $1 AND t.address = gone.address)
      DELETE FROM pool_metadata p USING gone WHERE chain_id = $1 AND p.address = gone.address)",
           chain_id, blocks.from, blocks.to);
  db.defer(R"(UPDATE seen_contracts SET last_block = $2::bigint - 1, history_due = true, upgrade_seen = true
              WHERE chain_id = $1 AND inspected_at IS NOT NULL AND last_block BETWEEN $2 AND $3)",
           chain_id, blocks.from, blocks.to);
}

int64_t last_rollback(pg::Connection& db, ChainId chain_id) {
  return db
      .query("SELECT coalesce(max(id), 0) FROM changes WHERE chain_id = $1 AND kind IN ('reorg', 'repair')",
             chain_id)
      .front()
      .integer(0);
}

}  // namespace ethidx::store
