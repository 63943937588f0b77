#include "ethidx/store/database.hpp"

#include <atomic>

#include "ethidx/base/log.hpp"
#include "ethidx/base/pulse.hpp"
#include "ethidx/store/location.hpp"

namespace ethidx::store {
namespace {

constexpr int oldest_server = 140000;  // Multiranges came with PostgreSQL 14.
constexpr auto longest_outage = 10min;
constexpr auto between_warnings = 10s;

// Every connection meets the same outage, and one line about it is enough.
bool warning_is_due() {
  static std::atomic<Instant> next_warning;
  Instant due = next_warning;
  return Clock::now() >= due && next_warning.compare_exchange_strong(due, Clock::now() + between_warnings);
}

}  // namespace

void Session::open() {
  parse_location(database_.location);
  try {
    connection();
  } catch (const DatabaseError& error) {
    throw Error("cannot connect to PostgreSQL: {}; check that it is running, and --db or POSTGRES_CONNECTION",
                error.what());
  }
  if (const int version = connection().server_version(); version < oldest_server) {
    throw Error("the server is PostgreSQL {}; ethidx needs {} or later", version / 10000,
                oldest_server / 10000);
  }
  if (const std::string encoding = connection().server_encoding();
      encoding != "UTF8" && encoding != "SQL_ASCII") {
    throw Error(
        "the database's encoding is {}, which cannot hold every string; use one made with ENCODING 'UTF8'",
        encoding);
  }
}

Connection& Session::connection() {
  if (connection_) return *connection_;
  Connection fresh(database_.location, stop_);
  // The idle limit and the keep-alives free the locks of a client that has frozen or vanished. The locking
  // rules need each statement to see the latest commits.
  fresh.query(R"(SELECT set_config('search_path', $1, false), set_config('jit', 'off', false),
                        set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false),
                        set_config('tcp_keepalives_idle', '20', false), set_config('tcp_keepalives_count', '3', false),
                        set_config('tcp_keepalives_interval', '10', false),
                        set_config('idle_in_transaction_session_timeout', '50s', false),
                        set_config('default_transaction_isolation', 'read committed', false))",
              quote_identifier(database_.schema));
  ++generation_;
  return connection_.emplace(std::move(fresh));
}

void Session::wait_out(const DatabaseError& error, Outage& outage) {
  if (!error.passing()) throw error;
  // Work that ran for a while before it failed has met a new outage.
  if (outage.tries == 0 || Clock::now() - outage.failed_at > 1min) outage = {Clock::now()};
  outage.failed_at = Clock::now();
  if (Clock::now() - outage.began > longest_outage) {
    throw Error("PostgreSQL has been failing for {}: {}; mend it and run the same command again",
                format_duration(longest_outage), error.what());
  }
  if (outage.tries > 0 && warning_is_due()) log::warning("waiting for PostgreSQL: {}", error.what());
  // A restart would not bring the server back.
  Pulse::beat("waiting for PostgreSQL");
  if (!sleep_for(backoff(50ms, outage.tries++, 1s), stop_)) throw Cancelled();
  if (outage.tries > 1 && database_.revive) database_.revive();
}

}  // namespace ethidx::store
