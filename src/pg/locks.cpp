#include "ethidx/pg/locks.hpp"

#include "connection_pool.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::pg {

std::string advisory_key(std::string_view name) {
  return fmt::format("hashtextextended(current_schema || ' ethidx ' || {}, 0)", name);
}

std::string is_lock_held(std::string_view name) {
  return advisory_key(name) + R"( IN (
      SELECT (classid::bigint << 32) | objid::bigint FROM pg_locks
      WHERE locktype = 'advisory' AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))";
}

void lock_named(Connection& db, std::string_view name) {
  db.prepared(fmt::format("SELECT pg_advisory_xact_lock({})", advisory_key("$1")), name);
}

bool try_to_lock_tables(Connection& db, const std::vector<std::string>& tables) {
  try {
    db.script(fmt::format("SAVEPOINT locking; LOCK {} NOWAIT; RELEASE locking", join(tables, ", ")));
    return true;
  } catch (const DatabaseError& error) {
    if (error.state() != lock_not_available) throw;
    db.script("ROLLBACK TO locking; RELEASE locking");
    return false;
  }
}

bool SessionLock::is_held() const {
  return request_ && request_->is_held && database_.pool->control().is_alive();
}

bool SessionLock::try_hold(const std::stop_token& stop) {
  ControlConnection& control = database_.pool->control();
  // After a freeze, only the server's next answer shows whether it has ended the connection meanwhile.
  while (request_ && request_->is_held) {
    if (control.is_alive()) return true;
    if (!sleep_for(20ms, stop)) throw Cancelled();
  }
  request_ = control.lock(name_, mode_ == Mode::shared, stop);
  return request_->is_held;
}

}  // namespace ethidx::pg
