// Removes rows that the user no longer wants. Unlike those of a reorg, their blocks are not fetched again.
#pragma once

#include "ethidx/pg/database.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {

/// What to remove of one chain.
struct Removal {
  RangeSet blocks;
  std::optional<StreamId> stream_id;  ///< If set, only the rows that no other stream has or wants.
  /// Whether something has yet to read those blocks. It is asked just before each commit.
  std::function<bool(pg::Connection&, BlockRange)> is_held;
};

/// It commits every few thousand rows or whole partition, so writers hardly wait, and a kill leaves coverage
/// true. It stops at the first blocks that are held. Returns the blocks that it has removed.
RangeSet remove_stored(pg::Session& session, const Chain& chain, const Removal& removal);

/// The blocks that have coverage or are suspect, for one stream or for any.
RangeSet stored_blocks(pg::Connection& db, ChainId chain_id,
                       std::optional<StreamId> stream_id = std::nullopt);

RangeSet removed_blocks(pg::Connection& db, StreamId stream_id, TaskCode task);
/// By any stream of the chain.
RangeSet blocks_with_removals(pg::Connection& db, ChainId chain_id, TaskCode task);

/// Lets runs fetch those blocks again, for one stream and task or else for all.
void forget_removals(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                     std::optional<std::pair<StreamId, TaskCode>> only = std::nullopt);

/// The blocks of the range that were never stored are no longer wanted, by one stream or by any.
void withdraw_wanted(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                     std::optional<StreamId> stream_id);

/// What still needs the stream, such as "a run that is going", if anything does.
std::optional<std::string> user_of_stream(pg::Connection& db, StreamId stream_id);
/// Call it in a transaction, once its rows are removed.
void delete_stream(pg::Connection& db, StreamId stream_id);

}  // namespace ethidx::store
