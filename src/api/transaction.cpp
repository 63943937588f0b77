#include "transaction.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/threads.hpp"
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
  if (error.state().starts_with("40")) return {busy, "the change met another; try again"};
  if (error.passing()) return {database_unavailable, "PostgreSQL cannot be reached, or takes no requests"};
  log::warning("a request to the API failed: {}", error.what());
  return {internal, "a query failed with SQLSTATE {}; the log has the cause", error.state()};
}

}  // namespace

void transact(const pg::Database& database, Access access, const std::stop_token& stop,
              const std::function<void(pg::Connection&)>& work) {
  StopGroup request(stop);
  const Deadline deadline(request_time);
  const std::stop_callback at_deadline(deadline.token(), [&request] { request.stop(); });
  pg::Session session(database, request.token(),
                      access == Access::monitors ? pg::Use::urgent : pg::Use::brief);
  try {
    session.run_once([&](pg::Connection& db) {
      query::begin_request(db, access == Access::writes, statement_time);
      work(db);
      query::commit(db);
    });
  } catch (const pg::DatabaseError& error) {
    throw problem_of(error);
  } catch (const Cancelled&) {
    throw Problem(database_unavailable, "PostgreSQL did not answer within {} seconds", request_time.count());
  }
}

}  // namespace ethidx::api
