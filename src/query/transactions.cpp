#include "ethidx/query/transactions.hpp"

namespace ethidx::query {
namespace {

constexpr const char* snapshot_sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

}  // namespace

void begin_snapshot(pg::Connection& db) {
  db.script(fmt::format("{}; SET LOCAL timezone = 'UTC'", snapshot_sql));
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
