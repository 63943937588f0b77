#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// A JSON object that lists those chains with their streams, gaps, dead tasks and endpoints.
/// It never reads `events` or a secret.
std::string status_json(Connection& db, const std::vector<ChainId>& chain_ids);

}  // namespace ethidx::store
