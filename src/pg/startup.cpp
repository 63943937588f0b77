#include "ethidx/pg/startup.hpp"

#include <libpq-fe.h>

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"

namespace ethidx::pg {
namespace {

constexpr Duration least_patience_while_starting = 1min;
constexpr auto between_pings = 250ms;

PGPing ping(const std::string& location) {
  const std::array keys{"dbname", "connect_timeout", static_cast<const char*>(nullptr)};
  const std::array values{location.c_str(), "2", static_cast<const char*>(nullptr)};
  return PQpingParams(keys.data(), values.data(), 1);
}

/// Returns whether the server now takes connections.
bool await_server(const std::string& location, Duration patience, const std::stop_token& stop) {
  const Heartbeat heartbeat("the start");
  const Instant began = Clock::now();
  for (PGPing answer, last = PQPING_OK; (answer = ping(location)) != PQPING_OK; last = answer) {
    const bool is_starting = answer == PQPING_REJECT;
    const Duration limit = is_starting ? std::max(patience, least_patience_while_starting) : patience;
    if (answer == PQPING_NO_ATTEMPT || Clock::now() - began >= limit) return false;
    if (answer != last) {
      log::warning("waiting up to {} for PostgreSQL, which {}", format_duration(limit),
                   is_starting ? "is starting or stopping" : "does not answer");
    }
    Heartbeat::beat("waiting for PostgreSQL");
    if (!sleep_for(between_pings, stop)) throw Cancelled();
  }
  return true;
}

std::string backend_of(Connection& db) {
  return db.query("SELECT pg_backend_pid() || ' ' || pg_postmaster_start_time()").front().text(0);
}

/// Behind a pooler in transaction mode, locks would guard nothing and the search path would stray to other
/// clients. Such a pooler gives an idle client's server to the next one that asks.
void require_own_backend(Session& session, const std::stop_token& stop) {
  const std::string own = session.run(backend_of);
  try {
    Connection other(session.database().location, stop);
    if (backend_of(other) != own) return;
    other.script("RESET ALL");
  } catch (const DatabaseError&) {
    return;
  }
  throw UsageError(
      "the database is behind a pooler that shares one session among clients, and ethidx needs session "
      "locks; "
      "connect to PostgreSQL directly, or set pool_mode=session");
}

}  // namespace

void open_once_started(Session& session, Duration patience, const std::stop_token& stop) {
  try {
    session.open();
  } catch (const UsageError&) {
    throw;
  } catch (const Error&) {
    if (!await_server(session.database().location, patience, stop)) throw;
    session.open();
  }
  require_own_backend(session, stop);
}

}  // namespace ethidx::pg
