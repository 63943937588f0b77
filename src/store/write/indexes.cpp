#include "ethidx/store/write/indexes.hpp"

#include <future>
#include <utility>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/dataset.hpp"
#include "index_plan.hpp"

namespace ethidx::store {
namespace {

// Below this, the build is over before anyone wonders.
constexpr int64_t announced_bytes = 500 << 20;
constexpr auto between_checks = 250ms;
constexpr auto wait_before_warning = 10s;

using Statements = std::vector<std::string>;

Statements preparations(const IndexWork& work) {
  Statements statements;
  for (const std::string& name : work.to_drop) {
    statements.push_back("DROP STATISTICS IF EXISTS " + name);
    statements.push_back("DROP INDEX CONCURRENTLY IF EXISTS " + name);
  }
  // The planner takes no statistics from a partial index.
  for (const PlannedIndex& index : work.to_build) {
    if (index.expression.empty()) continue;
    statements.push_back(fmt::format("CREATE STATISTICS IF NOT EXISTS {} ON ({}) FROM {}", index.name,
                                     index.expression, work.partition.name));
  }
  return statements;
}

Statements creations(const IndexWork& work, std::string_view manner) {
  Statements statements;
  for (const PlannedIndex& index : work.to_build) {
    statements.push_back(fmt::format("CREATE INDEX {} IF NOT EXISTS {} ON {} {}", manner, index.name,
                                     work.partition.name, index.definition));
  }
  return statements;
}

/// Three builds take about as long as each other, and one that started late would end alone.
size_t lanes_for_builds() {
  return std::clamp(std::thread::hardware_concurrency(), 3U, 4U);
}

/// Takes the next of the statements until none is left.
void run_statements(pg::Session session, const Statements& statements, std::atomic<size_t>& next,
                    bool alone) {
  session.pin();
  for (size_t at = next++; at < statements.size(); at = next++) {
    session.run([&](pg::Connection& db) {
      // The check ends the build soon after its client is killed, so that it does not hold up the next run.
      db.script("SET maintenance_work_mem = '256MB'; SET client_connection_check_interval = '1s'");
      // Where builds run side by side already, parallel workers would only add a merge.
      if (!alone) db.script("SET max_parallel_maintenance_workers = 0");
      db.script(statements[at]);
    });
  }
}

/// Returns whether there was one.
bool warn_of_blocker(pg::Connection& db, const Partition& partition) {
  const pg::Result blockers = db.query(R"(SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks
                                      WHERE relation = to_regclass($1) AND mode LIKE '%Share%Lock'
                                        AND mode <> 'AccessShareLock' LIMIT 1)",
                                       partition.name);
  if (blockers.empty()) return false;
  log::warning("the indexes of blocks {} are waiting for the transaction of PostgreSQL's process {} to end",
               to_string(partition.blocks), blockers.front().integer(0));
  return true;
}

// A private cluster stops before autovacuum would do this. A small sample serves until then.
void analyze(pg::Connection& db, const Table& table, const Partition& partition) {
  db.script(fmt::format(
      "SET LOCAL default_statistics_target = 10; ANALYZE {} (chain_id, block_number, block_timestamp, {})",
      partition.name, table.analyzed_columns));
}

}  // namespace

IndexKeeper::IndexKeeper(const pg::Database& database, Chain chain, std::stop_token stop)
    : session_(database, stop), chain_(std::move(chain)), stop_(std::move(stop)) {}

std::vector<IndexWork> IndexKeeper::read_plan() {
  return session_.run([&](pg::Connection& db) { return plan_indexes(db, chain_); });
}

bool IndexKeeper::build_due(const RangeSet& loading, std::optional<BlockNumber> followed_from) {
  const std::vector<IndexWork> plan = read_plan();
  renew_claims(plan, loading);
  for (const IndexWork& work : plan) {
    const bool at_head = followed_from && work.partition.blocks.to >= *followed_from;
    if (!at_head && is_loading(work.partition)) continue;
    if (build_unless_taken(work.partition, followed_from.has_value()) && followed_from && !at_head) break;
  }
  return !plan.empty();
}

void IndexKeeper::renew_claims(const std::vector<IndexWork>& plan, const RangeSet& loading) {
  std::map<std::string, pg::SessionLock> claims;
  for (const IndexWork& work : plan) {
    const std::string& table = work.partition.name;
    if (!loading.overlaps(work.partition.blocks)) continue;
    claims.insert(claims_.extract(table));
    pg::SessionLock& claim =
        claims.try_emplace(table, session_.database(), "loading " + table, pg::SessionLock::Mode::shared)
            .first->second;
    if (!claim.is_held()) session_.run([&](pg::Connection& /*db*/) { claim.try_hold(stop_); });
  }
  claims_ = std::move(claims);
}

// If another process is loading it, that one builds when it is done.
bool IndexKeeper::is_loading(const Partition& partition) {
  pg::SessionLock alone(session_.database(), "loading " + partition.name);
  return !session_.run([&](pg::Connection& /*db*/) { return alone.try_hold(stop_); });
}

// It must not wait for the lock: a waiting statement holds a snapshot, for which a concurrent build waits in
// turn.
bool IndexKeeper::build_unless_taken(const Partition& partition, bool following) {
  pg::SessionLock indexing(session_.database(), "indexing " + partition.name);
  if (!session_.run([&](pg::Connection& /*db*/) { return indexing.try_hold(stop_); })) return false;
  for (bool concurrently = following || is_followed();; concurrently = true) {
    // Another process may have done some of it before the lock was won.
    const std::vector<IndexWork> plan = read_plan();
    const auto work = std::ranges::find(plan, partition.name, [](auto& each) { return each.partition.name; });
    if (work == plan.end() || build(*work, concurrently)) return true;
  }
}

bool IndexKeeper::build(const IndexWork& work, bool concurrently) {
  const Partition& partition = work.partition;
  const int64_t bytes = session_.run([&](pg::Connection& db) {
    return db.query("SELECT pg_relation_size($1)", partition.name).front().integer(0);
  });
  log::write(bytes < announced_bytes ? log::Level::debug : log::Level::info,
             fmt::format("building the indexes of {} in blocks {} ({} MB)", to_string(partition.task),
                         to_string(partition.blocks), bytes >> 20));

  const std::string_view manner = concurrently ? "CONCURRENTLY" : "";
  if (!run_side_by_side(partition, preparations(work), 1, concurrently)) return false;
  // A table takes one concurrent build at a time.
  if (!run_side_by_side(partition, creations(work, manner), concurrently ? 1 : lanes_for_builds(),
                        concurrently))
    return false;
  session_.transaction(
      [&](pg::Connection& db) { analyze(db, dataset_of(chain_.id, partition.task).table, partition); });
  return true;
}

bool IndexKeeper::run_side_by_side(const Partition& partition, const Statements& statements,
                                   size_t most_lanes, bool concurrently) {
  const size_t lanes = std::min(most_lanes, statements.size());
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> builds;
  StopGroup group(stop_);
  while (builds.size() < lanes) {
    builds.push_back(std::async(std::launch::async, run_statements,
                                pg::Session(session_.database(), group.token(), pg::Use::bulk),
                                std::cref(statements), std::ref(next), lanes == 1));
  }

  Instant warning_due = Clock::now() + wait_before_warning;
  for (std::future<void>& each : builds) {
    while (each.wait_for(between_checks) != std::future_status::ready) {
      Heartbeat::beat();
      if (!concurrently && is_followed()) {
        group.stop();
        return false;
      }
      if (Clock::now() >= warning_due &&
          session_.run([&](pg::Connection& db) { return warn_of_blocker(db, partition); }))
        warning_due = Instant::max();
    }
    each.get();
  }
  return true;
}

bool IndexKeeper::is_followed() {
  return session_.run([&](pg::Connection& db) { return follower_is_alive(db, chain_.id); });
}

}  // namespace ethidx::store
