#pragma once

#include "ethidx/model/block_range.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/pg/copy_buffer.hpp"

namespace ethidx::projection {

/// One run of one handler.
struct Call {
  BlockNumber block = 0;
  size_t handler = 0;
  std::optional<pg::Row> event;  ///< Nothing for a file with a schedule.
  size_t begin = 0;              ///< Of its row in the batch's `input`.
  size_t end = 0;
  BlockNumber after_block = 0;  ///< For a file with a schedule: the last block of its period.
};

/// Stored events that have a handler's topic and no handler's layout.
struct SkippedLogs {
  int64_t count = 0;
  std::string first;
};

/// All the calls that some blocks make, in chain order.
struct Batch {
  int64_t epoch = 0;
  BlockRange blocks;
  pg::Result events{nullptr};
  std::vector<Call> calls;
  pg::CopyBuffer input;      ///< For each call: its place, its handler, and the event's values as text.
  SkippedLogs other_events;  ///< Those with another layout.
  SkippedLogs malformed;
  bool closes_periods = false;  ///< It has the runs for the periods of time that end with its last block.
};

}  // namespace ethidx::projection
