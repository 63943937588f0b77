#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// SQL for the JSON array of the projections of the row `chains`.
std::string_view projections_json();

/// A JSON object that lists those chains with their streams, gaps, projections, dead tasks and endpoints.
/// It never reads `events` or a secret.
std::string status_json(pg::Connection& db, const std::vector<ChainId>& chain_ids);

}  // namespace ethidx::store
