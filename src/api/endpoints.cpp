// The endpoints as the API shows them.
#include <boost/json/serialize.hpp>

#include "ethidx/query/status_json.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

using query::or_null;

boost::json::object endpoint_json(const query::EndpointStatus& endpoint) {
  const boost::json::object limits{{"range", or_null(endpoint.limits.range)},
                                   {"results", or_null(endpoint.limits.results)},
                                   {"batch", or_null(endpoint.limits.batch)},
                                   {"filter_size", or_null(endpoint.limits.filter_size)},
                                   {"rate", or_null(endpoint.limits.rate)}};
  return {{"id", endpoint.id},
          {"chain_id", endpoint.chain_id},
          {"name", endpoint.name},
          {"url", endpoint.url},
          {"active", endpoint.active},
          {"origin", endpoint.origin},
          {"state", endpoint.state},
          {"state_reason", or_null(endpoint.reason())},
          {"slots", endpoint.slots},
          {"rate", or_null(endpoint.rate)},
          {"daily_calls", or_null(endpoint.daily_calls)},
          {"last_block", or_null(endpoint.last_block)},
          {"earliest_block", or_null(endpoint.earliest_block)},
          {"latency_ms", or_null(endpoint.latency_ms)},
          {"calls", endpoint.calls},
          {"blocks", endpoint.blocks},
          {"errors", endpoint.errors},
          {"lies", endpoint.lies},
          {"share", endpoint.share},
          {"workers", endpoint.workers},
          {"last_error", or_null(endpoint.last_error)},
          {"limits", limits},
          {"faulty_since", or_null(endpoint.faulty_since)},
          {"quarantined_at", or_null(endpoint.quarantined_at)},
          {"updated_at", or_null(endpoint.updated_at)}};
}

}  // namespace

net::ServerReply get_endpoints(const Call& call) {
  return json_text_reply(
      boost::json::serialize(query::array_json(query::read_endpoints(call.db, call.chain()), endpoint_json)));
}

net::ServerReply endpoint_reply(const Call& call, int64_t id, int status) {
  for (const query::EndpointStatus& endpoint : query::read_endpoints(call.db, std::nullopt)) {
    if (endpoint.id == id) return json_reply(endpoint_json(endpoint), status);
  }
  throw Problem(not_found, "there is no endpoint {}", id);
}

}  // namespace ethidx::api
