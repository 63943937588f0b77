#include "ethidx/store/coverage/dead_tasks.hpp"

namespace ethidx::store {

namespace {

/// SQL that takes blocks out of dead tasks. `cuts` selects a task's `id` and the multirange of its `blocks`
/// to go.
std::string cut_tasks(std::string_view cuts) {
  return fmt::format(R"(
      WITH old AS (DELETE FROM dead_tasks d USING ({}) AS cut WHERE d.id = cut.id RETURNING d.*, cut.blocks)
      INSERT INTO dead_tasks
        (chain_id, stream_id, task, from_block, to_block, verification, attempts, error, requeued, created_at)
      SELECT chain_id, stream_id, task, lower(rest), upper(rest) - 1, verification, attempts, error, requeued, created_at
      FROM old, unnest(int8multirange(int8range(from_block, to_block, '[]')) - blocks) AS rest)",
                     cuts);
}

}  // namespace

void record_dead_task(pg::Connection& db, StreamId stream_id, const DeadTask& dead, Verification least) {
  const Task& task = dead.task;
  db.query(cut_tasks(R"(SELECT id, int8multirange(int8range($3, $4, '[]')) AS blocks FROM dead_tasks
                        WHERE stream_id = $1 AND task = $2 AND to_block >= $3 AND from_block <= $4)"),
           stream_id, to_string(task.code), task.blocks.from, task.blocks.to);
  db.query(
      R"(INSERT INTO dead_tasks (chain_id, stream_id, task, from_block, to_block, verification, attempts, error)
              VALUES ($1, $2, $3, $4, $5, $6, $7, $8))",
      task.chain_id, stream_id, to_string(task.code), task.blocks.from, task.blocks.to, to_string(least),
      task.attempts, dead.reason);
}

void forget_mended_tasks(pg::Connection& db, ChainId chain_id) {
  // A stream that an edit has retired lacks only its suspect blocks.
  db.query(cut_tasks(R"(
      SELECT t.id, mended.blocks
      FROM dead_tasks t JOIN streams s ON s.id = t.stream_id LEFT JOIN stream_tasks own USING (stream_id, task),
        LATERAL int8range(t.from_block, t.to_block, '[]') AS dead,
        LATERAL (SELECT CASE WHEN s.retired THEN int8multirange(dead) ELSE coalesce(range_agg(c.blocks), '{}') END
                          + removed_blocks(t.stream_id, t.task)
                          - coalesce(own.suspect, '{}') AS blocks
                 FROM stream_coverage c WHERE (c.stream_id, c.task) = (t.stream_id, t.task)
                   AND c.verification >= t.verification AND c.blocks && dead) AS mended
      WHERE t.chain_id = $1 AND mended.blocks && dead)"),
           chain_id);
}

void forget_dead_tasks(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                       std::optional<StreamId> stream_id) {
  db.query(cut_tasks(R"(SELECT id, int8multirange(int8range($2, $3, '[]')) AS blocks FROM dead_tasks
                        WHERE chain_id = $1 AND to_block >= $2 AND from_block <= $3 AND stream_id = coalesce($4, stream_id))"),
           chain_id, blocks.from, blocks.to, stream_id);
}

std::vector<DeadRange> dead_ranges(pg::Connection& db, ChainId chain_id) {
  std::vector<DeadRange> ranges;
  for (const pg::Row& row : db.query(
           "SELECT stream_id, from_block, to_block, verification, task FROM dead_tasks WHERE chain_id = $1",
           chain_id)) {
    ranges.push_back({row.integer(0),
                      {row.integer(1), row.integer(2)},
                      parse_verification(row.view(3)).value(),
                      parse_task_code(row.view(4)).value()});
  }
  return ranges;
}

RangeSet take_requeued(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks) {
  RangeSet taken;
  for (const pg::Row& row : db.query(R"(UPDATE dead_tasks SET requeued = false
                                    WHERE requeued AND stream_id = $1 AND task = $2 AND to_block >= $3 AND from_block <= $4
                                    RETURNING from_block, to_block)",
                                     stream_id, to_string(task), blocks.from, blocks.to)) {
    taken.add(BlockRange{row.integer(0), row.integer(1)});
  }
  return taken;
}

bool any_is_requeued(pg::Connection& db, ChainId chain_id) {
  return !db.query("SELECT FROM dead_tasks WHERE requeued AND chain_id = $1 LIMIT 1", chain_id).empty();
}

}  // namespace ethidx::store
