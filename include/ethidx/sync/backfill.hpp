#pragma once

#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

struct StreamResult {
  Job job;
  RangeSet missing;
  RangeSet removed;  ///< On purpose.
  std::map<Verification, int64_t> blocks_at;
  int64_t unconfirmed = 0;  ///< Of those, the blocks that rest on one endpoint's word.
  RangeSet below_level;     ///< Those of `missing` that are stored, but at a lower level than the job's.
};

/// Stores what the board's jobs want and coverage lacks, then finishes decoding and builds the indexes. The
/// results also hold other streams whose suspect blocks could not be settled.
std::vector<StreamResult> backfill(Run& run);

/// What the database holds of the job's blocks.
StreamResult result_of(pg::Connection& db, const Job& job);

}  // namespace ethidx::sync
