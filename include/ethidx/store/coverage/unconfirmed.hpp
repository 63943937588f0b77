#pragma once

#include "ethidx/model/chain_source.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {

/// Stored blocks that are neither proved by receipts, nor confirmed, nor suspect.
struct UnconfirmedBlocks {
  RangeSet blocks;
  Verification level = Verification::checked;
  std::vector<RpcId>
      sources;  ///< The endpoint that served them, or several where rows of coverage were merged.
  bool source_has_lied = false;
};

/// One for each source and level, the strongest first.
std::vector<UnconfirmedBlocks> unconfirmed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task,
                                                  const RangeSet& blocks);

/// The streams and tasks with unconfirmed blocks that no run may name again, or that a liar has served.
std::vector<std::pair<StreamId, TaskCode>> neglected_streams(pg::Connection& db, ChainId chain_id);

/// The blocks from which a sample has been drawn, for the stream or one that contains it.
RangeSet sampled_blocks(pg::Connection& db, StreamId stream_id, TaskCode task);
void note_sampled(pg::Connection& db, StreamId stream_id, TaskCode task, const RangeSet& blocks);

}  // namespace ethidx::store
