#pragma once

#include "ethidx/pipeline/endpoint_service.hpp"

namespace ethidx::pipeline {

/// The mean time between the newest blocks, from two headers. It waits only a moment for an endpoint, and
/// gives nothing if none can tell.
std::optional<Duration> measure_block_time(EndpointService& endpoints, const std::stop_token& stop);

}  // namespace ethidx::pipeline
