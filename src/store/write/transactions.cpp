#include "ethidx/store/write/transactions.hpp"

#include "ethidx/store/write/chunk.hpp"
#include "transaction_columns.hpp"

namespace ethidx::store {
namespace {

// The statements below take $1 a chain, $2 and $3 a range of blocks, $4 the writing stream and $5 its level.
// `t` is a stored row, and `i` an incoming one.

constexpr std::string_view in_range = "t.chain_id = $1 AND t.block_number BETWEEN $2 AND $3";
constexpr std::string_view same_place =
    "i.block_number = t.block_number AND i.transaction_index = t.transaction_index";

std::string covered_more_strongly(std::string_view streams) {
  return fmt::format(R"(EXISTS (SELECT FROM coverage c
                                WHERE c.stream_id = {} AND c.task = 'transactions' AND c.verification > $5
                                  AND t.block_number BETWEEN c.from_block AND c.to_block))",
                     streams);
}

/// A row that did not come again is no longer the choice of the streams that the writer speaks for: those
/// that it contains, unless they know better. It goes when it is nobody's.
std::string release_sql() {
  return fmt::format(
      R"(WITH i AS MATERIALIZED (
           SELECT block_number, transaction_index,
                  ARRAY(SELECT chooser FROM unnest(stream_ids) chooser
                        WHERE chooser NOT IN (SELECT inner_id FROM stream_containment WHERE outer_id = $4)
                           OR {2}) AS choosers
           FROM transactions t WHERE {0} AND NOT EXISTS (SELECT FROM incoming_transactions i WHERE {1})
         ), kept AS (
           UPDATE transactions t SET stream_ids = choosers FROM i
           WHERE {0} AND {1} AND cardinality(choosers) > 0 AND choosers <> stream_ids
         )
         DELETE FROM transactions t USING i WHERE {0} AND {1} AND cardinality(choosers) = 0
         RETURNING t.block_number)",
      in_range, same_place, covered_more_strongly("chooser"));
}

std::string correct_sql() {
  return fmt::format(R"(UPDATE transactions t SET ({0}) = ({1}) FROM incoming_transactions i
                        WHERE {3} AND {4} AND $4 = ANY (i.stream_ids) AND ({2}) IS DISTINCT FROM ({1}) AND NOT {5}
                        RETURNING t.block_number)",
                     transaction_columns(), transaction_columns("i."), transaction_columns("t."), in_range,
                     same_place, covered_more_strongly("ANY (t.stream_ids)"));
}

void copy_into(pg::Connection& db, std::string_view table, std::string_view rows) {
  if (!rows.empty()) db.copy(fmt::format("{} ({}, stream_ids)", table, transaction_columns()), {&rows, 1});
}

/// Returns the blocks in which rows were removed or changed.
RangeSet merge(pg::Connection& db, ChainId chain_id, const Chunk& chunk, BlockRange blocks,
               std::string_view rows) {
  db.script("CREATE TEMP TABLE IF NOT EXISTS incoming_transactions (LIKE transactions)");
  copy_into(db, "incoming_transactions", rows);
  // Without statistics the planner takes each side for a few rows, and would compare all pairs.
  db.script("SET LOCAL enable_nestloop = off");
  RangeSet replaced;
  for (const std::string& sql : {release_sql(), correct_sql()}) {
    for (const pg::Row& row : db.query(sql, chain_id, blocks.from, blocks.to, chunk.stream->id,
                                       to_string(chunk.provenance.level))) {
      replaced.add(BlockRange{row.integer(0), row.integer(0)});
    }
  }
  db.script(R"(INSERT INTO transactions AS t SELECT * FROM incoming_transactions
               ON CONFLICT (chain_id, block_number, transaction_index)
               DO UPDATE SET stream_ids = t.stream_ids || excluded.stream_ids
               WHERE NOT t.stream_ids @> excluded.stream_ids;
               TRUNCATE incoming_transactions;
               SET LOCAL enable_nestloop TO DEFAULT)");
  return replaced;
}

}  // namespace

WrittenRows write_transactions(pg::Connection& db, const Chain& chain, const Chunk& chunk,
                               const RangeSet& fresh) {
  static const std::string any_stored = fmt::format("SELECT FROM transactions t WHERE {} LIMIT 1", in_range);
  WrittenRows written;
  for (const BlockRange blocks : fresh.ranges()) {
    std::string rows;
    written.rows += chunk.transactions.select(blocks, chunk.stream->id, rows);
    if (db.query(any_stored, chain.id, blocks.from, blocks.to).empty()) {
      copy_into(db, "transactions", rows);
    } else {
      written.replaced.add(merge(db, chain.id, chunk, blocks, rows).span());
    }
  }
  return written;
}

}  // namespace ethidx::store
