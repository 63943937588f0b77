#include "ethidx/store/dead_tasks.hpp"

namespace ethidx::store {

void record_dead_task(Connection& db, StreamId stream_id, const DeadTask& dead, Verification least) {
  const Task& task = dead.task;
  db.query(R"(WITH older AS (DELETE FROM dead_tasks
                             WHERE stream_id = $2 AND task = $3 AND from_block >= $4 AND to_block <= $5)
              INSERT INTO dead_tasks (chain_id, stream_id, task, from_block, to_block, verification, attempts, error)
              VALUES ($1, $2, $3, $4, $5, $6, $7, $8))",
           task.chain_id, stream_id, to_string(task.code), task.blocks.from, task.blocks.to, to_string(least),
           task.attempts, dead.reason);
}

void forget_mended_tasks(Connection& db, ChainId chain_id) {
  db.query(R"(
      WITH mended AS (
        SELECT d.id, range_agg(c.blocks) AS blocks FROM dead_tasks d JOIN stream_coverage c USING (stream_id, task)
        WHERE d.chain_id = $1 AND c.verification >= d.verification
          AND c.blocks && int8range(d.from_block, d.to_block, '[]')
        GROUP BY d.id),
      old AS (DELETE FROM dead_tasks d USING mended WHERE d.id = mended.id RETURNING d.*, mended.blocks)
      INSERT INTO dead_tasks (chain_id, stream_id, task, from_block, to_block, verification, attempts, error, created_at)
      SELECT chain_id, stream_id, task, lower(rest), upper(rest) - 1, verification, attempts, error, created_at
      FROM old, unnest(int8multirange(int8range(from_block, to_block, '[]')) - blocks) AS rest)",
           chain_id);
}

void forget_dead_tasks(Connection& db, ChainId chain_id, BlockNumber from) {
  db.query("DELETE FROM dead_tasks WHERE chain_id = $1 AND from_block >= $2", chain_id, from);
}

std::vector<DeadRange> dead_ranges(Connection& db, ChainId chain_id) {
  std::vector<DeadRange> ranges;
  for (const Row& row :
       db.query("SELECT stream_id, from_block, to_block, verification FROM dead_tasks WHERE chain_id = $1",
                chain_id)) {
    ranges.push_back(
        {row.integer(0), {row.integer(1), row.integer(2)}, parse_verification(row.view(3)).value()});
  }
  return ranges;
}

}  // namespace ethidx::store
