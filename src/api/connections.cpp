#include "connections.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/threads.hpp"
#include "problem.hpp"

namespace ethidx::api {
namespace {

constexpr auto statement_time = 2s;
// For a server that has frozen, and so keeps no time limit itself.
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

void Connections::transact(bool writes, const std::function<void(pg::Connection&)>& work) {
  Link link;
  if (const auto idle = idle_.lock(); !idle->empty()) {
    link = std::move(idle->back());
    idle->pop_back();
  }
  try {
    const Deadline deadline(request_time);
    const auto abandon = [&link] { link.abandon.request_stop(); };
    const std::stop_callback at_deadline(deadline.token(), abandon);
    const std::stop_callback if_stopped(stop_, abandon);
    begin(link, writes);
    work(*link.db);
    link.db->script("COMMIT");
  } catch (const pg::DatabaseError& error) {
    throw problem_of(error);
  } catch (const Cancelled&) {
    throw Problem(database_unavailable, "PostgreSQL did not answer within {} seconds", request_time.count());
  }
  if (!link.abandon.stop_requested()) idle_.lock()->push_back(std::move(link));
}

void Connections::begin(Link& link, bool writes) const {
  const char* const statement =
      writes ? "BEGIN ISOLATION LEVEL READ COMMITTED" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
  try {
    if (link.db) return link.db->script(statement);
  } catch (const pg::DatabaseError&) {
    // The server has closed it for being idle, or has restarted.
  }
  link.db.emplace(database_.location, link.abandon.get_token());
  link.db->query(R"(SELECT set_config('search_path', $1, false), set_config('statement_timeout', $2, false),
                           set_config('application_name', 'ethidx api', false), set_config('timezone', 'UTC', false),
                           set_config('jit', 'off', false), set_config('max_parallel_workers_per_gather', '0', false),
                           set_config('idle_session_timeout', '90s', false),
                           set_config('idle_in_transaction_session_timeout', '10s', false))",
                 pg::quote_identifier(database_.schema), fmt::format("{}s", statement_time.count()));
  link.db->script(statement);
}

}  // namespace ethidx::api
