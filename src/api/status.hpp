#pragma once

#include <boost/json/value.hpp>

#include "routes.hpp"

namespace ethidx::api {

/// The reply of /api/status.
boost::json::value status_of(const Call& call);

/// The blocks that a follower may lack and still count as being at the head: those of a minute.
/// `chain` is one of the chains of that reply.
int64_t usual_lag(const boost::json::object& chain);

}  // namespace ethidx::api
