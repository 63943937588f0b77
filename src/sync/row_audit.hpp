#pragma once

#include "ethidx/datasets/audit.hpp"

namespace ethidx::sync {

/// Compares one stream's stored rows of any dataset with the chunk, which must have its answer. With `repair`
/// it puts the chunk's rows in the place of those that differ.
datasets::Findings audit_rows(pg::Session& session, const Chain& chain, const store::Chunk& chunk,
                              bool repair);

}  // namespace ethidx::sync
