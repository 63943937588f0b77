#pragma once

#include "ethidx/api/service.hpp"
#include "ethidx/model/chain.hpp"
#include "parameters.hpp"
#include "problem.hpp"

namespace ethidx::api {

class CoverageCache;

/// One request, inside its transaction.
struct Call {
  const Parameters& parameters;
  const std::string& body;
  int64_t id = 0;  ///< The number that ends the path, for a route that has one.
  pg::Connection& db;
  CoverageCache& coverage;
  const Options& options;

  /// The stored chain that the parameter `chain` names, if it is given.
  [[nodiscard]] std::optional<ChainId> chain() const;
  /// The stored run that the parameter `run` names, if it is given.
  [[nodiscard]] std::optional<int64_t> run() const;

  /// The one value that the query selects.
  template <class... Values>
  [[nodiscard]] std::string select(const std::string& sql, const Values&... values) const {
    return db.query(sql, values...).front().text(0);
  }
};

net::ServerReply json_reply(std::string json, int status = 200);
std::string json_string(std::string_view text);

/// SQL for the runs as the API shows them, of which some are taken with a WHERE. It needs a relation `live`.
extern const std::string_view runs_sql;
/// SQL for the endpoints as the API shows them, likewise.
extern const std::string_view endpoints_sql;
/// A WITH clause that defines `live`, the rows of `system_metrics` whose runs are alive.
const std::string& with_live();

using Handler = net::ServerReply(const Call& call);

Handler get_status;
Handler get_coverage;
Handler get_history;
Handler get_workers;
Handler get_errors;
Handler get_dead_tasks;
Handler get_endpoints;
Handler get_events;
Handler get_metrics;
Handler get_readiness;
Handler add_endpoint;
Handler switch_endpoint;
Handler remove_endpoint;
Handler retry_dead_tasks;

}  // namespace ethidx::api
