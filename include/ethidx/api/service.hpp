#pragma once

#include <functional>
#include <set>

#include "ethidx/model/endpoint.hpp"
#include "ethidx/net/http_server.hpp"
#include "ethidx/query/data/user_sql.hpp"

namespace ethidx::api {

struct Options {
  std::string version;
  std::optional<std::string> token;
  std::optional<std::string> read_token;
  std::set<std::string> allowed_origins;  ///< In lower case. `*` stands for all.
  /// Gives the login for users' SQL. It is called when that is first needed, and is unset if there is none.
  std::function<query::UserSql::Login(pg::Connection& db)> sql_login;
  /// Reads one entry of a pool file, or throws UsageError.
  std::function<EndpointConfig(std::string_view json)> parse_endpoint;
  /// Called when the dashboard's page has been given the status, with the time at which it asked.
  std::function<void(Instant)> on_status_for_page;

  [[nodiscard]] bool has_token() const { return token || read_token; }
};

/// The dashboard, the API and the metrics. A request borrows a connection from the database's pool, and
/// `stop` cuts its queries short.
std::unique_ptr<net::HttpService> make_service(Options options, const pg::Database& database,
                                               const std::stop_token& stop);

}  // namespace ethidx::api
