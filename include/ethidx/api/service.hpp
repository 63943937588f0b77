#pragma once

#include <functional>

#include "ethidx/model/endpoint.hpp"
#include "ethidx/net/http_server.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::api {

struct Options {
  std::string version;
  std::optional<std::string> token;
  /// Reads one entry of a pool file, or throws UsageError.
  std::function<EndpointConfig(std::string_view json)> parse_endpoint;
};

/// The dashboard, the API and the metrics. A request borrows a connection from the database's pool, and
/// `stop` cuts its queries short.
std::unique_ptr<net::HttpService> make_service(Options options, const pg::Database& database,
                                               const std::stop_token& stop);

}  // namespace ethidx::api
