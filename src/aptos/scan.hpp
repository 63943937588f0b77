#pragma once

#include "ethidx/model/chain_source.hpp"
#include "rest_client.hpp"

namespace ethidx::aptos {

constexpr int64_t page_size = 100;

/// Reads every transaction of the request's versions.
Fetched scan(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const FetchRequest& request);

}  // namespace ethidx::aptos
