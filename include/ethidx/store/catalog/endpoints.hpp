#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Endpoints, with the file that lists them, which is empty for flags and variables.
struct EndpointList {
  std::string file;
  std::vector<EndpointConfig> endpoints;

  bool operator==(const EndpointList&) const = default;
};

/// Brings `rpcs` in line with the lists, and returns the ids of their endpoints. One that a file no longer
/// lists is switched off. A toggle of `active` stands until the entry's own value changes.
std::vector<RpcId> register_endpoints(pg::Connection& db, ChainId chain_id,
                                      const std::vector<EndpointList>& lists);

/// Adds one for every run of the chain, unless the chain has that URL. Call it in a transaction.
std::optional<RpcId> add_endpoint(pg::Connection& db, ChainId chain_id, const EndpointConfig& endpoint);
/// These two are false if there is no such endpoint.
bool switch_endpoint(pg::Connection& db, RpcId id, bool active);
/// Its secrets go. Its row stays, since writers in flight, coverage and history refer to it.
bool remove_endpoint(pg::Connection& db, RpcId id);

/// The chain that those URLs have served, if it is one, and it has active endpoints that came through the
/// API.
std::optional<ChainId> chain_with_added_endpoints(pg::Connection& db, const std::vector<std::string>& urls);

/// The endpoints with those ids and those that were added; with no ids, every active one too.
/// Without its id, one on another host's loopback is left out.
std::vector<StoredEndpoint> load_endpoints(pg::Connection& db, ChainId chain_id,
                                           const std::vector<RpcId>& ids);
/// Renews `updated_at`, which shows that some process has them in its pool.
void touch_endpoints(pg::Connection& db, const std::vector<RpcId>& ids);
/// Also logs its failures, and leaves its calls for the next sample of a run.
void save_endpoint_report(pg::Connection& db, const EndpointReport& report);

int64_t count_lies(pg::Connection& db, RpcId id);

}  // namespace ethidx::store
