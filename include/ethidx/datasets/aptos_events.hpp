#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::datasets {

std::unique_ptr<store::Dataset> make_aptos_events();

/// Nothing if that event is not stored.
std::optional<BlockNumber> stored_version_of(pg::Connection& db, ChainId chain_id, const HandleId& handle,
                                             int64_t sequence_number);

struct StoredEvent {
  BlockNumber version = 0;
  int64_t sequence_number = 0;
};

/// The last event of a handle's stream below `version` that its coverage vouches for.
std::optional<StoredEvent> last_event_before(pg::Connection& db, const Stream& stream, BlockNumber version);

}  // namespace ethidx::datasets
