#pragma once

#include <boost/json/value.hpp>

#include "routes.hpp"

namespace ethidx::api {

/// The reply of /api/status.
boost::json::value status_of(const Call& call);

/// The blocks that a follower may lack and still count as being at the head.
int64_t usual_lag(ChainId chain_id);

}  // namespace ethidx::api
