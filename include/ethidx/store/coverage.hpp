#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// How a range was obtained.
struct Provenance {
  Verification level = Verification::checked;
  std::optional<RpcId> rpc_id;
  bool confirmed = false;

  bool operator==(const Provenance&) const = default;
};

/// The part of `blocks` that is stored at `least` or higher, by the stream or one that contains it.
RangeSet covered_blocks(Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                        Verification least);
/// The rest of `blocks`.
RangeSet uncovered_blocks(Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                          Verification least);

struct CoveredRange {
  StreamId stream_id = 0;
  BlockRange blocks;
  TaskCode task = TaskCode::events;
  Verification level = Verification::checked;
};

/// The coverage within `blocks`, of any stream of the chain.
std::vector<CoveredRange> coverage_within(Connection& db, ChainId chain_id, TaskCode task, BlockRange blocks);

/// Replaces the stream's coverage of `blocks`, and joins it to like neighbours. Needs the bookkeeping lock.
void set_coverage(Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                  const Provenance& provenance);

/// Takes `blocks` out of the chain's coverage at `up_to` or below, and returns what it took.
/// Needs the chain's lock alone.
std::vector<CoveredRange> remove_coverage(Connection& db, ChainId chain_id, BlockRange blocks,
                                          Verification up_to);

bool has_doubted_coverage(Connection& db, ChainId chain_id);
/// Withdraws the coverage that rests on the word of endpoints that have lied since, and returns it.
/// The rows stay until they are replaced.
std::vector<CoveredRange> withdraw_doubted_coverage(Connection& db, ChainId chain_id);

}  // namespace ethidx::store
