#pragma once

#include "chain_answers.hpp"
#include "ethidx/projection/definition.hpp"

namespace ethidx::projection {

/// One run of a file, while its inputs are being gathered.
struct PendingRun {
  BlockNumber block = 0;  ///< It is committed and undone with this block.
  size_t handler = 0;
  std::optional<pg::Row> event;
  StateAt at;  ///< Its calls see this state.
  std::vector<std::optional<std::string>> values;
};

/// The blocks of a batch, as far as they bear on periods of time.
///
/// Only the next block shows that one was the last of its period. So a file runs at the start of that next
/// block, and a reorg of it undoes the run. Where the stored blocks end below finality, the next one can be
/// looked at, and the file runs at once.
struct PeriodBounds {
  BlockRange blocks;
  bool starts_closed = false;  ///< Whatever ends with the block before has run, or is not the projection's.
  bool looks_ahead = false;
};

/// Adds the runs of the files that have a schedule, each in its place among those for events. Returns whether
/// those of periods that end with the last block are among them.
bool add_timed_runs(std::span<const Handler> handlers, const PeriodBounds& bounds, ChainAnswers& chain,
                    std::vector<PendingRun>& runs);

/// Adds the answers of each run's calls to its values.
void add_answers(std::span<const Handler> handlers, ChainAnswers& chain, std::vector<PendingRun>& runs);

}  // namespace ethidx::projection
