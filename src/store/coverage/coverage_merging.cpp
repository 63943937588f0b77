#include "ethidx/store/coverage/coverage_merging.hpp"

#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {
namespace {

constexpr int64_t most_unmerged_rows = 10'000;
// A lie withdraws the whole of a merged row, so rows are joined only within a small part of a partition.
constexpr int windows_per_partition = 25;

}  // namespace

void merge_coverage(pg::Connection& db, ChainId chain_id) {
  // The writers wait for a merge, so it is not begun for rows that gaps or levels keep apart.
  const pg::Result is_due = db.query(R"(
      SELECT (SELECT count(*) FROM coverage WHERE chain_id = $1) > $3 AND EXISTS (
        SELECT FROM coverage c JOIN chains USING (chain_id)
        JOIN coverage next USING (stream_id, task, verification, confirmed),
        LATERAL (VALUES (greatest(1, partition_blocks / $2))) AS windows (size)
        WHERE c.chain_id = $1 AND next.from_block = c.to_block + 1 AND next.to_block <= finalized_block
          AND next.from_block / size = c.from_block / size))",
                                     chain_id, windows_per_partition, most_unmerged_rows);
  if (!is_due.front().boolean(0)) return;
  lock_blocks(db, chain_id, {});
  lock_bookkeeping(db, chain_id);
  // Rows that adjoin have the same number of uncovered blocks before them.
  db.query(R"(
      WITH placed AS (
        SELECT c.*, part, to_block - sum(to_block - from_block + 1) OVER (
                 PARTITION BY stream_id, task, verification, confirmed, part ORDER BY from_block) AS uncovered
        FROM coverage c JOIN chains USING (chain_id),
             LATERAL (VALUES (from_block / greatest(1, partition_blocks / $2))) AS windows (part)
        WHERE chain_id = $1 AND to_block <= finalized_block),
      runs AS (
        SELECT stream_id, task, verification, confirmed, min(from_block) AS first, max(to_block) AS last,
               array_agg(DISTINCT source) FILTER (WHERE source IS NOT NULL) AS sources
        FROM placed, unnest(coalesce(merged_from, ARRAY[rpc_id])) AS source
        GROUP BY stream_id, task, verification, confirmed, part, uncovered HAVING min(from_block) < max(from_block)),
      absorbed AS (
        DELETE FROM coverage c USING runs r
        WHERE (c.stream_id, c.task) = (r.stream_id, r.task) AND c.from_block > first AND c.from_block <= last)
      UPDATE coverage c SET to_block = last, rpc_id = NULL, merged_from = sources
      FROM runs r WHERE (c.stream_id, c.task, c.from_block) = (r.stream_id, r.task, first))",
           chain_id, windows_per_partition);
}

}  // namespace ethidx::store
