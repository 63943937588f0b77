#pragma once

#include "routes.hpp"

namespace ethidx::api {

/// What `/api/events` gives for an Aptos chain.
net::ServerReply get_aptos_events(const Call& call, ChainId chain_id, BlockRange versions);

}  // namespace ethidx::api
