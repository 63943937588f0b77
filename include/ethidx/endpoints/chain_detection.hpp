#pragma once

#include "ethidx/pool/pool.hpp"

namespace ethidx::endpoints {

/// The chain that most of the endpoints report. It does not wait long for those that are slow.
ChainId detect_chain(const std::vector<EndpointConfig>& endpoints, const SourceFactory& make_source,
                     const std::stop_token& stop);

}  // namespace ethidx::endpoints
