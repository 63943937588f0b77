#pragma once

#include "ethidx/datasets/audit.hpp"
#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

/// Fetches `blocks` by receipts and compares what is stored of them, of every stream. `repair` mends it.
datasets::Findings audit(Run& run, BlockRange blocks, bool repair);

}  // namespace ethidx::sync
