#pragma once

#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {

struct Findings {
  int64_t compared_logs = 0;
  std::map<TaskCode, int64_t> compared_rows;  ///< Of the other datasets.
  int64_t missing = 0;                        ///< Rows that a stream wants.
  int64_t extra = 0;
  int64_t altered = 0;
  RangeSet faulty;  ///< The blocks of those rows.
  RangeSet compared;
  RangeSet not_stored;  ///< A stream wants them and has no coverage, or no stream wants them.
  RangeSet removed;     ///< They were removed on purpose, and are passed over.

  void add(const Findings& more);
};

/// Compares the stored rows of the chunk's blocks with the chunk, which holds all their logs, proved by
/// receipts. With `repair` it mends them, and records the proof in the coverage of every stream that wants
/// those blocks.
Findings audit_chunk(pg::Session& session, const Chain& chain, const store::Chunk& chunk, bool repair);

}  // namespace ethidx::datasets
