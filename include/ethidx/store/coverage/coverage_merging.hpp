#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Endpoints that take turns leave a row of coverage each time. Once a chain has many, this joins the final
/// ones that adjoin at one level, and keeps the list of their endpoints for the day that one of them lies.
void merge_coverage(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
