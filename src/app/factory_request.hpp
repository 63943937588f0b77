#pragma once

#include "ethidx/app/stream_request.hpp"

namespace ethidx::app {

/// Reads a stream's `factory` key, with the request's ABIs to name its event.
FactoryRule read_factory(const Settings& settings, StreamRequest& request);

}  // namespace ethidx::app
