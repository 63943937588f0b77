#pragma once

#include "ethidx/chain/following.hpp"

namespace ethidx::chain {

/// The tracker of a chain whose every block is final at once: it has only to follow the highest head.
void track_final_chain(const Following& following, Guarded<HeadTimes>& shared_times,
                       const std::stop_token& stop);

}  // namespace ethidx::chain
