#include "ethidx/query/transactions.hpp"

#include "ethidx/pg/locks.hpp"

namespace ethidx::query {
namespace {

constexpr const char* snapshot_sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

}  // namespace

void read_snapshot(pg::Connection& db, const std::function<void()>& read) {
  db.script(fmt::format("{}; SET LOCAL timezone = 'UTC'; SET LOCAL lock_timeout = '5s'", snapshot_sql));
  try {
    read();
  } catch (const pg::DatabaseError& error) {
    if (error.state() != pg::lock_not_available) throw;
    db.script("ROLLBACK");
    const pg::Result holders = db.query(R"(
        SELECT pid, relname FROM pg_locks JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
        WHERE mode = 'AccessExclusiveLock' AND nspname = current_schema
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ORDER BY granted DESC, relname LIMIT 1)");
    if (holders.empty()) throw;
    throw Error("PostgreSQL's process {} keeps readers out of {}; try again once its transaction has ended",
                holders.front().view(0), holders.front().view(1));
  }
  commit(db);
}

// Parallel workers are off so that a dashboard never takes several of the server's cores from the indexer.
void begin_request(pg::Connection& db, bool writes, std::chrono::seconds statement_time) {
  db.script(fmt::format(R"({}; SET LOCAL timezone = 'UTC'; SET LOCAL statement_timeout = '{}s';
                           SET LOCAL application_name = 'ethidx api'; SET LOCAL max_parallel_workers_per_gather = 0;
                           SET LOCAL idle_in_transaction_session_timeout = '10s')",
                        writes ? "BEGIN" : snapshot_sql, statement_time.count()));
}

void commit(pg::Connection& db) {
  db.script("COMMIT");
}

}  // namespace ethidx::query
