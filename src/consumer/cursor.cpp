#include "ethidx/consumer/cursor.hpp"

namespace ethidx::consumer {
namespace {

void forget_rewinds(pg::Connection& db, const Key& key) {
  db.query("DELETE FROM consumer_rewinds WHERE kind = $1 AND name = $2", key.kind, key.name);
}

}  // namespace

// Blocks that were once wanted and never stored do not count, or no later start could get past pruned
// history. Those that were removed count while a consumer starts among them.
BlockNumber first_block(pg::Connection& db, StreamId stream_id, BlockNumber from) {
  return db
      .query(R"(SELECT least($2, lower(wanted * (SELECT range_agg(blocks) FROM stream_coverage
                                                 WHERE stream_id = $1 AND task = 'events' AND lower(blocks) < $2)),
                             (SELECT min(block) FROM range_consumers, unnest(stream_ids, first_blocks) AS own (id, block)
                              WHERE own.id = $1 AND removed_blocks($1, 'events') @> block))
                FROM streams WHERE id = $1)",
             stream_id, from)
      .front()
      .integer(0);
}

std::optional<Cursor> read_cursor(pg::Connection& db, const Key& key) {
  const pg::Result found = db.query("SELECT * FROM consumer_cursor($1, $2)", key.kind, key.name);
  if (found.empty()) return std::nullopt;
  const pg::Row& row = found.front();
  Cursor cursor{key,
                row.integer(0),
                row.integer(1),
                row.integer(2),
                row.integer(3),
                row.integer(4),
                row.optional_integer(5),
                row.integer(6)};
  if (!row.is_null(7)) cursor.rewind_from = std::max(row.integer(7), cursor.first);
  return cursor;
}

bool lock_cursor(pg::Connection& db, const Cursor& cursor) {
  return !db.query(
                R"(SELECT FROM range_consumers WHERE kind = $1 AND name = $2 AND epoch = $3 AND applied = $4
                      FOR NO KEY UPDATE)",
                cursor.key.kind, cursor.key.name, cursor.epoch, cursor.applied)
              .empty();
}

void move_cursor(pg::Connection& db, const Key& key, BlockNumber applied) {
  db.query("UPDATE range_consumers SET applied = $3, error = NULL WHERE kind = $1 AND name = $2", key.kind,
           key.name, applied);
}

void begin_epoch(pg::Connection& db, const Key& key) {
  db.query("UPDATE range_consumers SET epoch = DEFAULT, error = NULL WHERE kind = $1 AND name = $2", key.kind,
           key.name);
}

// A rewind that was queued after the cursor was read is done as well, unless it goes further back.
std::optional<BlockNumber> finish_rewind(pg::Connection& db, const Cursor& cursor) {
  begin_epoch(db, cursor.key);
  return db
      .query(R"(WITH done AS (DELETE FROM consumer_rewinds
                              WHERE kind = $1 AND name = $2 AND greatest(from_block, $3) >= $4 RETURNING *)
                SELECT min(from_block) FROM done WHERE for_good)",
             cursor.key.kind, cursor.key.name, cursor.first, cursor.rewind_from)
      .front()
      .optional_integer(0);
}

void restart_cursor(pg::Connection& db, const Key& key) {
  begin_epoch(db, key);
  forget_rewinds(db, key);
  db.query(R"(UPDATE range_consumers SET applied = (SELECT min(block) - 1 FROM unnest(first_blocks) AS block)
              WHERE kind = $1 AND name = $2)",
           key.kind, key.name);
}

void remove_cursor(pg::Connection& db, const Key& key) {
  db.query("DELETE FROM range_consumers WHERE kind = $1 AND name = $2", key.kind, key.name);
  forget_rewinds(db, key);
}

void note_dropped_blocks(pg::Connection& db, ChainId chain_id, BlockNumber from) {
  db.query(R"(INSERT INTO consumer_rewinds
              SELECT kind, name, chain_id, $2, true FROM range_consumers WHERE chain_id = $1)",
           chain_id, from);
}

}  // namespace ethidx::consumer
