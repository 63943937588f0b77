#include "ethidx/endpoints/endpoints.hpp"

#include "block_time.hpp"
#include "ethidx/endpoints/prober.hpp"

namespace ethidx::endpoints {

bool Endpoints::start(StopGroup& group) {
  prober_ = start_prober(pool_, chain_, make_source_, group);
  const std::optional<Duration> measured =
      family_of(chain_.id).has_forks ? measure_block_time(*this, group.token()) : std::nullopt;
  if (measured) chain_.set_block_time(*measured);
  return measured.has_value();
}

}  // namespace ethidx::endpoints
