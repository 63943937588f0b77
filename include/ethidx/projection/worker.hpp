#pragma once

#include <atomic>

#include "ethidx/model/chain_state.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::projection {

/// A projection's state when its worker could do no more.
struct Outcome {
  bool failed = false;
  bool blocked = false;  ///< By blocks that no run is going to store, or calls that get no answer.
  bool rebuilding = false;
  BlockNumber applied = -1;
  BlockNumber goal = -1;
  std::string reason;  ///< Why it went no further, unless it has caught up.
  int64_t events = 0;  ///< Those that this worker applied.
  std::string_view unit;
};

/// Applies a stored projection as its events arrive, until `last_round` is set and nothing is left to do.
/// Any number of processes may: they take turns. An error in its SQL is logged and stored, not thrown.
/// With no `state`, its calls to contracts get only the answers that are kept.
Outcome keep_up(const pg::Database& database, const std::string& name, StateReader* state,
                const std::atomic<bool>& last_round, const std::stop_token& stop);

}  // namespace ethidx::projection
