#pragma once

#include "broker/broker_executor.hpp"

namespace ethidx::sync {

struct Round {
  std::vector<Assignment> assignments;
  store::ChunkHandler handler;
  uint64_t planned_at = 0;             ///< The rings of the board's bell. One more ends the round early.
  BlockNumber first_from = 0;          ///< The blocks from here on go before the older ones.
  Outstanding* outstanding = nullptr;  ///< If set, the tasks go to the broker, whose workers store them.
};

/// Fetches, verifies and decodes the blocks that the metrics has remaining, and hands them to the handler.
/// What cannot be had ends among the metrics's dead tasks.
void run_round(Run& run, Round round);

}  // namespace ethidx::sync
