#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// What to do when a stream's name is stored with another filter.
enum class IfEdited {
  refuse,  ///< Throw UsageError.
  retire,  ///< Rename the stored one, which then wants nothing but keeps its coverage. Needs a transaction.
};

/// Stores the stream if it is new, and returns its id.
StreamId register_stream(pg::Connection& db, const Stream& stream, IfEdited if_edited = IfEdited::refuse);
void add_wanted(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks);
/// Also gives up the blocks past `head`, which a reorg may have taken away.
void follow_wanted(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks,
                   BlockNumber head);
/// No stream of the chain wants the blocks from `from` on any more.
void forget_wanted(pg::Connection& db, ChainId chain_id, BlockNumber from);

/// By any stream of the chain.
RangeSet wanted_blocks(pg::Connection& db, ChainId chain_id, TaskCode task);

Stream load_stream(pg::Connection& db, StreamId stream_id);
std::vector<Stream> load_streams(pg::Connection& db, ChainId chain_id);

/// The block that `expression` meant when the stream of that name was first followed from it.
std::optional<BlockNumber> remembered_start(pg::Connection& db, ChainId chain_id, const std::string& stream,
                                            const std::string& expression);
void remember_start(pg::Connection& db, StreamId stream_id, const std::string& expression, BlockNumber block);

/// Those at `from` or later.
void forget_starts(pg::Connection& db, ChainId chain_id, BlockNumber from = 0);

/// SQL that is true where the row `events` matches the filter of the row `streams`, given their aliases.
std::string matches_stream(std::string_view events, std::string_view streams);

}  // namespace ethidx::store
