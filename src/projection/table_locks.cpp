#include "table_locks.hpp"

#include <utility>
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/pg/locks.hpp"

namespace ethidx::projection {
namespace {

// This is the longest that a reader waits behind a statement that is itself waiting. It is shorter than
// PostgreSQL's deadlock_timeout, so that in a deadlock with a reader it is ethidx that gives way.
constexpr auto lock_patience = 500ms;
constexpr auto between_lock_checks = 500ms;
constexpr auto between_wait_reports = 10s;
constexpr auto between_wait_warnings = 1min;

class TablesInUse : public Error {
 public:
  TablesInUse(const std::string& reason, std::vector<std::string> transactions)
      : Error("{}", reason), holders(std::move(transactions)) {}

  std::vector<std::string> holders;
};

// The oldest transaction is named, since the others may be readers that will end in a moment.
TablesInUse find_holders(pg::Connection& db, const std::vector<std::string>& relations) {
  const pg::Result found = db.query(R"(
      WITH own AS (SELECT to_regclass(name) AS oid FROM unnest($1::text[]) AS name)
      SELECT virtualtransaction, relname,
             coalesce(concat_ws(' ', nullif(application_name, ''), '(process ' || pid || ')'), '')
      FROM pg_locks l JOIN pg_class c ON c.oid = relation LEFT JOIN pg_stat_activity USING (pid)
      WHERE granted AND pid IS DISTINCT FROM pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND relation IN (TABLE own UNION SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
                                         WHERE classid = 'pg_rewrite'::regclass AND refobjid IN (TABLE own))
      ORDER BY xact_start NULLS FIRST, relname)",
                                    relations);
  if (found.empty()) return {"its tables must be changed, and other transactions are using them", {}};
  std::vector<std::string> holders;
  holders.reserve(found.size());
  for (const pg::Row& row : found) holders.push_back(row.text(0));
  return {fmt::format("its tables cannot be changed until another transaction ends; {} is in use by {}",
                      found.front().view(1), found.front().view(2)),
          std::move(holders)};
}

// The user's tables.sql may change settings. A pinned connection is closed afterwards, so nobody inherits
// them.
void run_on_own_connection(const pg::Session& parent, const TableChanger::Change& change) {
  pg::Session session(parent.database(), parent.stop_token(), pg::Use::bulk);
  session.pin();
  session.transaction([&](pg::Connection& db) {
    lock_tables(db);
    change(db);
  });
}

}  // namespace

void lock_tables(pg::Connection& db) {
  pg::lock_named(db, "projections");
}

void without_holding_up_readers(pg::Connection& db, const std::vector<std::string>& relations,
                                const std::function<void()>& work) {
  db.script(fmt::format("SAVEPOINT before_locks; SET LOCAL lock_timeout = {}", lock_patience.count()));
  try {
    work();
  } catch (const pg::DatabaseError& error) {
    if (error.state() != pg::lock_not_available) throw;
    db.script("ROLLBACK TO before_locks");
    throw find_holders(db, relations);
  }
  db.script("SET LOCAL lock_timeout = 0; RELEASE before_locks");
}

bool TableChanger::try_change(const Change& change) {
  try {
    if (!are_holders_running()) {
      run_on_own_connection(session_, change);
      end_wait();
      return true;
    }
  } catch (const TablesInUse& in_use) {
    holders_ = in_use.holders;
    reason_ = in_use.what();
  } catch (const Error&) {
    end_wait();
    throw;
  }
  report_wait();
  if (!sleep_for(between_lock_checks, session_.stop_token())) throw Cancelled();
  return false;
}

void TableChanger::change(const Change& change) {
  while (!try_change(change)) Heartbeat::beat("waiting to change the tables of a projection");
}

void TableChanger::end_wait() {
  holders_.clear();
  next_report_ = {};
  next_log_line_ = {};
  if (std::exchange(reason_, "").empty()) return;
  session_.run([&](pg::Connection& db) {
    db.query("UPDATE projections SET lock_wait = NULL WHERE name = $1", projection_);
  });
}

bool TableChanger::are_holders_running() {
  return !holders_.empty() && session_.run([&](pg::Connection& db) {
    return !db.query("SELECT FROM pg_locks WHERE virtualtransaction = ANY ($1) LIMIT 1", holders_).empty();
  });
}

void TableChanger::report_wait() {
  if (Clock::now() >= next_log_line_) {
    next_log_line_ = Clock::now() + between_wait_warnings;
    log::warning("the projection {} waits: {}", projection_, reason_);
  }
  if (Clock::now() >= next_report_) {
    next_report_ = Clock::now() + between_wait_reports;
    session_.run([&](pg::Connection& db) {
      db.query("UPDATE projections SET lock_wait = $2, lock_wait_at = now() WHERE name = $1", projection_,
               reason_);
    });
  }
}

}  // namespace ethidx::projection
