#include "transaction.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/query/transactions.hpp"
#include "problem.hpp"

namespace ethidx::api {
namespace {

constexpr auto statement_time = 2s;
// This covers the wait for a connection, and a server that has frozen and so keeps no time limit itself.
constexpr auto request_time = 10s;

// The server's words may name its host and user, and some routes are open to all.
Problem problem_of(const pg::DatabaseError& error) {
  log::debug("a request to the API failed: {}", error.what());
  if (error.state() == "57014") return {query_timeout, "the query passed its time limit"};
  if (error.state() == pg::lock_not_available) return {busy, "a table is being replaced; try again"};
  if (error.state().starts_with("40")) return {busy, "the change met another; try again"};
  if (error.passing()) return {database_unavailable, "PostgreSQL cannot be reached, or takes no requests"};
  log::warning("a request to the API failed: {}", error.what());
  return {internal, "a query failed with SQLSTATE {}; the log has the cause", error.state()};
}

}  // namespace

void within_time(std::chrono::seconds time, const std::stop_token& stop,
                 const std::function<void(const std::stop_token&)>& work) {
  StopGroup request(stop);
  const Deadline deadline(time);
  const std::stop_callback at_deadline(deadline.token(), [&request] { request.stop(); });
  try {
    work(request.token());
  } catch (const pg::DatabaseError& error) {
    throw problem_of(error);
  } catch (const Cancelled&) {
    throw Problem(database_unavailable, "PostgreSQL did not answer within {} seconds", time.count());
  }
}

void transact(const pg::Database& database, Access access, const std::stop_token& stop,
              const std::function<void(pg::Connection&)>& work) {
  within_time(request_time, stop, [&](const std::stop_token& own) {
    pg::Session(database, own, access == Access::monitors ? pg::Use::urgent : pg::Use::brief)
        .run_once([&](pg::Connection& db) {
          query::begin_request(db, access == Access::writes, statement_time);
          work(db);
          query::commit(db);
        });
  });
}

}  // namespace ethidx::api
