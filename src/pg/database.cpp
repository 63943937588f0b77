#include "ethidx/pg/database.hpp"

#include <atomic>

#include "connection_pool.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/pg/location.hpp"

namespace ethidx::pg {
namespace {

constexpr int oldest_server = 140000;  // Multiranges came with PostgreSQL 14.
constexpr auto longest_outage = 10min;
constexpr auto between_warnings = 10s;

thread_local int calls_of_this_thread = 0;

// Every connection meets the same outage, and one line about it is enough.
bool warning_is_due() {
  static std::atomic<Instant> next_warning;
  Instant due = next_warning;
  return Clock::now() >= due && next_warning.compare_exchange_strong(due, Clock::now() + between_warnings);
}

}  // namespace

Database::Database(std::string at, std::string in_schema, std::function<void()> start_server)
    : location(std::move(at)),
      schema(std::move(in_schema)),
      revive(std::move(start_server)),
      pool(std::make_shared<ConnectionPool>(location, schema)) {}

std::optional<std::string> Database::trouble() const {
  // Work that fails is tried again every second.
  const ConnectionPool::Trouble last = pool->trouble.copy();
  return last.seen_at > Clock::now() - 3s ? std::optional(last.message) : std::nullopt;
}

void Session::open() {
  parse_location(database_.location);
  try {
    run_once([this](Connection& db) {
      if (const int version = db.server_version(); version < oldest_server) {
        throw Error("the server is PostgreSQL {}; ethidx needs {} or later", version / 10000,
                    oldest_server / 10000);
      }
      if (const std::string encoding = db.server_encoding(); encoding != "UTF8" && encoding != "SQL_ASCII") {
        throw Error(
            "the database's encoding is {}, which cannot hold every string; use one made with ENCODING "
            "'UTF8'",
            encoding);
      }
      database_.pool->fit_server(db);
    });
  } catch (const DatabaseError& error) {
    throw Error("cannot connect to PostgreSQL: {}; check that it is running, and --db or POSTGRES_CONNECTION",
                error.what());
  }
}

void Session::Release::operator()(Connection* connection) const {
  delete connection;
  pool->give_back(nullptr, use);
}

Session::Call::Call(Session& session) : session_(session) {
  if (!session.connection_) {
    // Threads that each hold one connection and wait for a second could wait for each other for ever.
    const Use use = calls_of_this_thread > 0 ? Use::urgent : session.use_;
    const std::shared_ptr<ConnectionPool>& pool = session.database_.pool;
    session.connection_ = {pool->take(use, session.stop_).release(), {pool, use}};
  }
  ++calls_of_this_thread;
  ++session.calls_under_way_;
}

Session::Call::~Call() {
  --calls_of_this_thread;
  if (--session_.calls_under_way_ > 0) return;
  if (std::uncaught_exceptions() > exceptions_before_) session_.connection_.reset();
  if (!session_.is_pinned_) session_.give_back();
}

void Session::unpin() {
  is_pinned_ = false;
  give_back();
}

void Session::give_back() {
  if (!connection_) return;
  const Use use = connection_.get_deleter().use;
  database_.pool->give_back(std::unique_ptr<Connection>(connection_.release()), use);
}

void Session::wait_out(const DatabaseError& error, Outage& outage) {
  if (!error.passing()) throw error;
  // A deadlock says nothing of the server.
  if (!error.state().starts_with("40")) {
    database_.pool->close_idle();
    *database_.pool->trouble.lock() = {error.what(), Clock::now()};
  }
  // Work that ran for a while before it failed has met a new outage.
  if (outage.tries == 0 || Clock::now() - outage.failed_at > 1min) outage = {Clock::now()};
  outage.failed_at = Clock::now();
  if (Clock::now() - outage.began > longest_outage) {
    throw Error("PostgreSQL has been failing for {}: {}; mend it and run the same command again",
                format_duration(longest_outage), error.what());
  }
  if (outage.tries > 0 && warning_is_due()) log::warning("waiting for PostgreSQL: {}", error.what());
  // A restart would not bring the server back.
  Heartbeat::beat("waiting for PostgreSQL");
  if (!sleep_for(backoff(50ms, outage.tries++, 1s), stop_)) throw Cancelled();
  if (outage.tries > 1 && database_.revive) database_.revive();
}

}  // namespace ethidx::pg
