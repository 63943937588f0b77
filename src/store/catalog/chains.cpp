#include "ethidx/store/catalog/chains.hpp"

namespace ethidx::store {
namespace {

Chain read_chain(const pg::Row& row) {
  Chain chain = chain_with_id(row.integer(0));
  chain.name = row.text(1);
  chain.partition_blocks = row.integer(2);
  if (row.integer(3) > 0) chain.set_block_time(std::chrono::milliseconds(row.integer(3)));
  return chain;
}

}  // namespace

Chain register_chain(pg::Connection& db, const Chain& chain) {
  // A name made up from the id never replaces one that the user gave.
  const bool named = chain.name != chain_with_id(chain.id).name;
  return read_chain(
      db.query(R"(INSERT INTO chains (chain_id, name, kind, partition_blocks) VALUES ($1, $2, $5, $3)
                                ON CONFLICT (chain_id) DO UPDATE SET name = CASE WHEN $4 THEN $2 ELSE chains.name END
                                RETURNING chain_id, name, partition_blocks, coalesce(block_time_ms, 0))",
               chain.id, chain.name, chain.partition_blocks, named, family_of(chain.id).name)
          .front());
}

std::vector<Chain> stored_chains(pg::Connection& db) {
  std::vector<Chain> chains;
  for (const pg::Row& row : db.query(
           "SELECT chain_id, name, partition_blocks, coalesce(block_time_ms, 0) FROM chains ORDER BY 1")) {
    chains.push_back(read_chain(row));
  }
  return chains;
}

void record_block_time(pg::Connection& db, const Chain& chain) {
  db.query("UPDATE chains SET block_time_ms = $2 WHERE chain_id = $1 AND block_time_ms IS DISTINCT FROM $2",
           chain.id, int64_t{chain.block_time / 1ms});
}

void record_head(pg::Connection& db, ChainId chain_id, BlockNumber head, BlockNumber finalized) {
  db.query(
      "UPDATE chains SET head_block = $2, finalized_block = nullif(greatest($3::bigint, -1), -1) WHERE "
      "chain_id = $1",
      chain_id, head, finalized);
}

}  // namespace ethidx::store
