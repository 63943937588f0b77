#pragma once

#include "ethidx/model/chain_source.hpp"
#include "rest_client.hpp"

namespace ethidx::aptos {

/// Finds the handle's events in the request's versions by their sequence numbers, and reads their
/// transactions. If events that may lie there are pruned, the refusal's block is the node's oldest version.
Fetched fetch_handle(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
                     const FetchRequest& request);

}  // namespace ethidx::aptos
