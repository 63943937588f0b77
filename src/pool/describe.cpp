#include <fmt/core.h>

#include "ethidx/pool/pool.hpp"

namespace ethidx::pool {

EndpointState state_of(const Endpoint& endpoint, Instant now) {
  if (endpoint.health.standing == Health::Standing::quarantined) return EndpointState::quarantined;
  if (!endpoint.config.active) return EndpointState::off;
  if (endpoint.health.is_heard) return EndpointState::ready;
  if (endpoint.health.standing == Health::Standing::unprobed) return EndpointState::probing;
  if (endpoint.health.standing == Health::Standing::set_aside) return EndpointState::set_aside;
  return endpoint.is_up() && endpoint.health.resting_until <= now ? EndpointState::ready
                                                                  : EndpointState::resting;
}

std::string describe(const Endpoint& endpoint, Instant now) {
  const Health& health = endpoint.health;
  const Duration pause = endpoint.traffic->lock()->rate.paused_until() - now;
  std::string why = health.reason.empty() ? health.last_error : health.reason;
  if (!endpoint.config.active) {
    why = "switched off";
  } else if (endpoint.is_up() && pause > -1s) {
    why = "rate limited" + (pause > 1s ? ", for another " + format_duration(pause) : "");
  } else if (endpoint.is_up() && health.forks_at) {
    why = fmt::format("it is on another fork, from block {} on", *health.forks_at);
  } else if (endpoint.is_up() && endpoint.share.usable == 0 && endpoint.share.held_by_others > 0) {
    why = "other processes hold its slots";
  } else if (why.empty()) {
    const bool is_asked = !health.position || endpoint.leases > 0 || health.being_probed;
    why = is_asked ? "no answer yet" : fmt::format("its head is block {}", health.position->head);
  }
  return fmt::format("{}: {}", endpoint.label, why);
}

}  // namespace ethidx::pool
