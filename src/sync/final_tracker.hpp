#pragma once

#include "tracker.hpp"

namespace ethidx::sync {

/// The tracker of a chain whose every block is final at once: it has only to follow the highest head.
void track_final_chain(Run& run, const FollowOptions& options, HeadLane& lane,
                       Guarded<Tracker::Outlook>& outlook, const std::stop_token& stop);

}  // namespace ethidx::sync
