#include "undo.hpp"

namespace ethidx::projection {

void record_undo(pg::Connection& db, const std::string& projection, BlockRange step) {
  db.query(R"(INSERT INTO projection_undo (projection, to_block, from_block)
              VALUES (set_config('ethidx.projection', $1, true), set_config('ethidx.step', $2, true)::bigint, $3))",
           projection, step.to, step.from);
}

// A row that was added and taken away again sums to zero, so the order of the writes does not matter. Images
// are spelled afresh, since sessions may write dates differently.
BlockNumber undo_from(pg::Connection& db, const std::string& projection, const std::vector<Table>& tables,
                      BlockNumber from) {
  for (const Table& table : tables) {
    const auto rows_that_sum = [&](std::string_view test) {
      return fmt::format(R"((SELECT image::{0}::text AS image FROM projection_undo
                             WHERE projection = $1 AND to_block >= $2 AND relation = $3
                             GROUP BY 1 HAVING sum(sign) {1}) AS net, LATERAL unnest(ARRAY[net.image::{0}]) AS undone)",
                         table.relation, test);
    };
    db.query(
        fmt::format("DELETE FROM {0} WHERE ({1}) IN (SELECT {1} FROM (SELECT undone.* FROM {2}) AS added)",
                    table.relation, table.key, rows_that_sum("< 0")),
        projection, from, table.name);
    db.query(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM (SELECT undone.* FROM {2}) AS taken",
                         table.relation, table.columns, rows_that_sum("> 0")),
             projection, from, table.name);
  }
  return db
      .query(
          R"(WITH gone AS (DELETE FROM projection_undo WHERE projection = $1 AND to_block >= $2 RETURNING from_block)
                SELECT least(min(from_block), $2) FROM gone)",
          projection, from)
      .front()
      .integer(0);
}

BlockNumber forget_undo(pg::Connection& db, const std::string& projection, BlockNumber block) {
  return db
      .query(
          R"(WITH gone AS (DELETE FROM projection_undo WHERE projection = $1 AND to_block <= $2 RETURNING to_block)
                SELECT coalesce(max(to_block), -1) FROM gone)",
          projection, block)
      .front()
      .integer(0);
}

}  // namespace ethidx::projection
