#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {

std::string chain_lock_name(ChainId chain_id) {
  return fmt::format("chain {}", chain_id);
}

void lock_chain_alone(pg::Connection& db, ChainId chain_id) {
  pg::lock_named(db, chain_lock_name(chain_id));
}

// Ranges are taken in ascending order, so writers cannot wait for each other in a ring. ON CONFLICT settles a
// tie without a deadlock, and the row that it waited for is always deleted by then. Others see our own row
// until we commit, although it is deleted too.
void lock_blocks(pg::Connection& db, ChainId chain_id, const RangeSet& blocks) {
  db.defer(fmt::format("SELECT pg_advisory_xact_lock_shared({})", pg::advisory_key("$1")),
           chain_lock_name(chain_id));
  for (const BlockRange range : blocks.ranges()) {
    const pg::Result held =
        db.prepared(R"(INSERT INTO range_locks VALUES (int8range($1, $1, '[]'), int8range($2, $3, '[]'))
                                    ON CONFLICT DO NOTHING RETURNING ctid)",
                    chain_id, range.from, range.to);
    if (held.empty())
      throw Error("range_locks holds a row that ethidx did not leave there; empty that table");
    db.query("DELETE FROM range_locks WHERE ctid = $1", held.front().view(0));
  }
}

void lock_bookkeeping(pg::Connection& db, ChainId chain_id) {
  pg::lock_named(db, fmt::format("bookkeeping {}", chain_id));
}

std::optional<std::string> describe_lock_wait(pg::Connection& db) {
  const pg::Result waits = db.query(R"(
      SELECT (pg_blocking_pids(l.pid))[1], relname
      FROM pg_locks l JOIN pg_stat_activity a USING (pid) JOIN pg_class c ON c.oid = relation
      JOIN pg_namespace n ON n.oid = relnamespace
      WHERE NOT granted AND waitstart < now() - interval '1 s' AND nspname = current_schema
        AND usename = session_user AND datname = current_database()
      ORDER BY waitstart LIMIT 1)");
  if (waits.empty() || waits.front().is_null(0)) return std::nullopt;
  return fmt::format("PostgreSQL's process {} holds a lock on {}", waits.front().view(0),
                     waits.front().view(1));
}

}  // namespace ethidx::store
