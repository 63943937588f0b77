#pragma once

#include "ethidx/config/stream_request.hpp"

namespace ethidx::config {

/// Reads a stream's `factory` key, with the request's ABIs to name its event.
FactoryRule read_factory(const Settings& settings, StreamRequest& request);

}  // namespace ethidx::config
