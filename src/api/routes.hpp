#pragma once

#include <boost/json/object.hpp>

#include "ethidx/api/service.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/query/status.hpp"
#include "parameters.hpp"
#include "problem.hpp"

namespace ethidx::api {

/// One request, inside its transaction.
struct Call {
  const Parameters& parameters;
  const std::string& body;
  int64_t id = 0;     ///< The number that ends the path, for a route that has one.
  std::string table;  ///< The same for a name.
  pg::Connection& db;
  query::CoverageCache& coverage;
  const Options& options;

  /// The stored chain that the parameter `chain` names, if it is given.
  [[nodiscard]] std::optional<ChainId> chain() const;
  /// The stored run that the parameter `run` names, if it is given.
  [[nodiscard]] std::optional<int64_t> run() const;

  /// The status of the chain that `chain()` names, or else of all.
  [[nodiscard]] query::Status status() const;
};

net::ServerReply json_reply(const boost::json::object& json, int status = 200);
net::ServerReply json_text_reply(std::string json, int status = 200);
/// For text that may quote a request: what is not UTF-8 is replaced.
boost::json::string clean_json_string(std::string_view text);

/// The reply of /readyz, which is 200 only if there are no faults.
net::ServerReply readiness_reply(const std::vector<std::string>& faults);
/// The endpoint as /api/rpcs lists it.
net::ServerReply endpoint_reply(const Call& call, int64_t id, int status);

/// It uses a login of its own, and so no Call.
net::ServerReply run_sql(query::UserSql& sql, const std::string& body, const std::stop_token& stop);

using Handler = net::ServerReply(const Call& call);

Handler get_status;
Handler get_coverage;
Handler get_history;
Handler get_workers;
Handler get_errors;
Handler get_dead_tasks;
Handler get_endpoints;
Handler get_events;
Handler get_tables;
Handler get_table;
Handler get_metrics;
Handler get_readiness;
Handler add_endpoint;
Handler switch_endpoint;
Handler remove_endpoint;
Handler retry_dead_tasks;

}  // namespace ethidx::api
