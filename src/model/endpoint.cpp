#include "ethidx/model/endpoint.hpp"

#include "ethidx/model/endpoint_access.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx {

bool EndpointConfig::takes_calls() const {
  return to_lower(url).starts_with("http");
}

int64_t total_of(const CallCounts& counts) {
  int64_t total = 0;
  for (const auto& [method, count] : counts) total += count;
  return total;
}

std::string_view to_string(EndpointState state) {
  switch (state) {
    case EndpointState::probing: return "probing";
    case EndpointState::ready: return "ready";
    case EndpointState::resting: return "resting";
    case EndpointState::set_aside: return "set aside";
    case EndpointState::quarantined: return "quarantined";
    case EndpointState::off: return "off";
  }
  return "";
}

}  // namespace ethidx
