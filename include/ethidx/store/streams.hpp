#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Stores the chain if it is new, and returns it with the partition size that it was first stored with.
Chain register_chain(Connection& db, const Chain& chain);
std::vector<Chain> stored_chains(Connection& db);
void record_head(Connection& db, ChainId chain_id, BlockNumber head, BlockNumber finalized);

/// Stores the stream if it is new, and returns its id. Throws UsageError if its name has another filter.
StreamId register_stream(Connection& db, const Stream& stream);
void add_wanted(Connection& db, StreamId stream_id, BlockRange blocks);
Stream load_stream(Connection& db, StreamId stream_id);

/// SQL that is true where the row `events` matches the filter of the row `streams`, given their aliases.
std::string matches_stream(std::string_view events, std::string_view streams);

}  // namespace ethidx::store
