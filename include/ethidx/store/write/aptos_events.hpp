#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/store/write/transactions.hpp"

namespace ethidx::store {

/// SQL that is true for those rows of `aptos_events`. Values are written out, for the planner.
std::string selected_aptos_events(ChainId chain_id, const MoveFilter& filter, BlockRange versions);

/// Puts those of `events` that lie in `fresh` in the place of the stream's rows there. Needs their lock.
WrittenRows write_aptos_events(pg::Connection& db, const Stream& stream, const std::vector<MoveEvent>& events,
                               const RangeSet& fresh);

void remove_aptos_events(pg::Connection& db, ChainId chain_id, BlockRange versions);

/// Nothing if that event is not stored.
std::optional<BlockNumber> stored_version_of(pg::Connection& db, ChainId chain_id, const HandleId& handle,
                                             int64_t sequence_number);

struct StoredEvent {
  BlockNumber version = 0;
  int64_t sequence_number = 0;
};

/// The last event of a handle's stream below `version` that its coverage vouches for.
std::optional<StoredEvent> last_event_before(pg::Connection& db, const Stream& stream, BlockNumber version);

}  // namespace ethidx::store
