#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Endpoints, with the file that lists them, which is empty for flags and variables.
struct EndpointList {
  std::string file;
  std::vector<EndpointConfig> endpoints;

  bool operator==(const EndpointList&) const = default;
};

/// Brings `rpcs` in line with the lists, and returns the ids of their endpoints. One that a file no longer
/// lists is switched off. A toggle of `active` stands until the entry's own value changes.
std::vector<RpcId> register_endpoints(Connection& db, ChainId chain_id,
                                      const std::vector<EndpointList>& lists);

std::vector<RpcId> active_endpoint_ids(Connection& db, ChainId chain_id);
std::vector<StoredEndpoint> load_endpoints(Connection& db, const std::vector<RpcId>& ids);
void save_endpoint_report(Connection& db, const EndpointReport& report);

}  // namespace ethidx::store
