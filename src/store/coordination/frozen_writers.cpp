#include "ethidx/store/coordination/frozen_writers.hpp"

#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::store {

int64_t evict_frozen_writers(pg::Connection& db, ChainId chain_id) {
  static const std::string sql = fmt::format(R"(
      WITH silent AS MATERIALIZED (
        SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND state = 'active'
          AND wait_event IN ('ClientRead', 'ClientWrite') AND query_start < now() - interval '20 seconds'),
      in_the_way AS MATERIALIZED (
        SELECT pid FROM silent
        WHERE EXISTS (SELECT FROM pg_locks l WHERE l.pid = silent.pid AND locktype = 'advisory' AND granted
                        AND (classid::bigint << 32 | objid::bigint) = {})
          AND EXISTS (SELECT FROM pg_stat_activity waiter
                      WHERE wait_event_type = 'Lock' AND silent.pid = ANY (pg_blocking_pids(waiter.pid))))
      SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM in_the_way)",
                                             pg::advisory_key("$1"));
  return db.query(sql, chain_lock_name(chain_id)).front().integer(0);
}

}  // namespace ethidx::store
