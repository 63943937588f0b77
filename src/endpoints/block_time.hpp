#pragma once

#include "ethidx/endpoints/endpoints.hpp"

namespace ethidx::endpoints {

/// The mean time between the newest blocks, from two headers. It waits only a moment for an endpoint, and
/// gives nothing if none can tell.
std::optional<Duration> measure_block_time(Endpoints& endpoints, const std::stop_token& stop);

}  // namespace ethidx::endpoints
