#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Ends the sessions of writers that froze in the middle of a COPY and now hold up others. PostgreSQL counts
/// those as active, so none of its timeouts does this. Returns how many there were.
int64_t evict_frozen_writers(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
