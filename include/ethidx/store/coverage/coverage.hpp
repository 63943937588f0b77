#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// How a range was obtained.
struct Provenance {
  Verification level = Verification::checked;
  std::optional<RpcId> rpc_id;
  bool confirmed = false;

  bool operator==(const Provenance&) const = default;
};

/// As an `int8multirange`.
pg::Argument multirange(const RangeSet& blocks);
/// Of rows that start with a first and a last block.
RangeSet ranges_in(const pg::Result& rows);

/// The part of `blocks` that is stored at `least` or higher, by the stream or one that contains it, and is
/// not suspect.
RangeSet covered_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                        Verification least);
/// The rest of `blocks`.
RangeSet uncovered_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                          Verification least);

/// Of those, the ones to fetch: all but what was removed on purpose.
RangeSet missing_blocks(pg::Connection& db, StreamId stream_id, TaskCode task, RangeSet blocks,
                        Verification least);

/// The last block whose stored rows are known to be final, or -1.
BlockNumber final_block(pg::Connection& db, ChainId chain_id);

/// Those that are proved by receipts, or confirmed by a second endpoint.
RangeSet confirmed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task);

struct CoveredRange {
  StreamId stream_id = 0;
  BlockRange blocks;
  TaskCode task = TaskCode::events;
  Verification level = Verification::checked;
};

/// The coverage within `blocks`, of any stream of the chain.
std::vector<CoveredRange> coverage_within(pg::Connection& db, ChainId chain_id, TaskCode task,
                                          BlockRange blocks);

/// Replaces the stream's coverage of `blocks`, and joins it to like neighbours. Needs the bookkeeping lock.
void set_coverage(pg::Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                  const Provenance& provenance);
/// The same for blocks whose rows rest on the word of any number of endpoints.
void set_unconfirmed_coverage(pg::Connection& db, const Stream& stream, TaskCode task, BlockRange blocks,
                              Verification level, const std::set<RpcId>& sources);

/// Takes `blocks` out of the coverage of the chain, or of one of its streams and tasks, and returns what it
/// took. Needs the chain's lock alone, or the locks of those blocks and of the bookkeeping.
RangeSet remove_coverage(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                         std::optional<std::pair<StreamId, TaskCode>> only = std::nullopt);

}  // namespace ethidx::store
