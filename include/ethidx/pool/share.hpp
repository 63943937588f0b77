#pragma once

#include <span>

#include <climits>
#include "ethidx/model/claim.hpp"

namespace ethidx::pool {

/// One process's part of an endpoint that several use.
struct Share {
  int usable = INT_MAX;  ///< Slots that it may lease now.
  int bid = 0;  ///< Slots to claim next. They become usable once no other process has claimed them too.
  /// Only the younger of two processes makes way, or both would move to the same free endpoint.
  int used_by_elders = 0;
  int held_by_others = 0;
  int rate = whole_rate;
  Instant paused_until;  ///< By another process.
};

/// `claims` are all those on one endpoint, the oldest process first, and one is this process's own. Each gets
/// what it wants, up to an equal part. With more processes than slots, they take turns.
Share divide(int slots, std::span<const StoredClaim> claims);

}  // namespace ethidx::pool
