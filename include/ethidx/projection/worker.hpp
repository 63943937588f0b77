#pragma once

#include <atomic>

#include "ethidx/model/block_range.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::projection {

/// A projection's state when its worker could do no more.
struct Outcome {
  bool failed = false;
  bool blocked = false;  ///< By blocks that no run is going to store.
  bool rebuilding = false;
  BlockNumber applied = -1;
  BlockNumber goal = -1;
  std::string reason;  ///< Why it went no further, unless it has caught up.
  int64_t events = 0;  ///< Those that this worker applied.
  std::string_view unit;
};

/// Applies a stored projection as its events arrive, until `last_round` is set and nothing is left to do.
/// Any number of processes may: they take turns. An error in its SQL is logged and stored, not thrown.
Outcome keep_up(const pg::Database& database, const std::string& name, const std::atomic<bool>& last_round,
                const std::stop_token& stop);

}  // namespace ethidx::projection
