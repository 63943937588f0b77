#pragma once

#include <stop_token>

#include "ethidx/model/chain_source.hpp"

namespace ethidx::endpoints {

/// What one endpoint can do, as far as that could be found out.
struct Survey {
  EndpointConfig config;
  std::string problem;  ///< Empty if it can be used.
  std::optional<Position> position;
  std::optional<Examination> examination;
  Limits limits;
  std::optional<Duration> latency;
};

/// Probes the endpoints all at once, each for a bounded time, over its whole history.
std::vector<Survey> survey_endpoints(const std::vector<EndpointConfig>& endpoints,
                                     const SourceFactory& make_source, const std::stop_token& stop);

}  // namespace ethidx::endpoints
