#pragma once

#include "ethidx/pipeline/run.hpp"

namespace ethidx::pipeline {

struct StreamResult {
  Job job;
  RangeSet missing;
  std::map<Verification, int64_t> blocks_at;
};

/// Stores what the board's jobs want and coverage lacks, then finishes decoding and builds the indexes. The
/// results also hold streams that had to be fetched again because an endpoint lied.
std::vector<StreamResult> backfill(Run& run);

}  // namespace ethidx::pipeline
