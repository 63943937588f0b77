// Decides which stored blocks may leave the database.
#pragma once

#include "ethidx/outputs/run_stream.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::outputs {

/// Stored blocks that something has yet to read.
struct Hold {
  std::string holder;  ///< As in "the projection erc20".
  std::string remedy;  ///< How to let it go without them. It is empty if it is a part of the run.
  RangeSet blocks;
};

/// By projections, webhooks, factories and the archive; or by those that read that stream.
std::vector<Hold> holds_on(pg::Connection& db, ChainId chain_id,
                           std::optional<StreamId> stream_id = std::nullopt);

/// Removes the blocks of the range, and makes those that were never stored unwanted. Throws Error if any is
/// held. Returns the blocks that were stored.
RangeSet drop_range(pg::Session& session, const Chain& chain, BlockRange blocks,
                    std::optional<StreamId> stream_id);

struct KeepRule {
  int64_t seconds = 0;
  std::vector<RunStream> streams;
  bool awaits_survey = false;  ///< The run reads new events for their contracts.
};

struct KeepOutcome {
  RangeSet removed;
  std::vector<Hold> holds;  ///< Cut to the blocks that are too old.
};

/// Removes the final blocks that are older than the rule allows, and that nothing holds.
KeepOutcome remove_old_blocks(pg::Session& session, const Chain& chain, const KeepRule& rule);

}  // namespace ethidx::outputs
