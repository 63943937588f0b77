#pragma once

#include "ethidx/pipeline/run.hpp"
#include "ethidx/store/audit.hpp"

namespace ethidx::pipeline {

/// Fetches `blocks` by receipts and compares what is stored of them, of every stream. `repair` mends it.
store::Findings audit(Run& run, BlockRange blocks, bool repair);

}  // namespace ethidx::pipeline
