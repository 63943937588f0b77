#pragma once

#include <boost/json/array.hpp>

#include "ethidx/query/event_search.hpp"

namespace ethidx::query {

/// The events that a search has found, as the API shows them.
boost::json::array load_events(pg::Connection& db, ChainId chain_id, const FoundEvents& found);

}  // namespace ethidx::query
