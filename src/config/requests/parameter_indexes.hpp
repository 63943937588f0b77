#pragma once

#include "ethidx/config/stream_request.hpp"

namespace ethidx::config {

/// Reads the values of `index`, such as `Transfer.from`, against the request's ABIs or else the library.
std::vector<ParameterIndex> read_indexes(const Settings& settings, const StreamRequest& request);

}  // namespace ethidx::config
