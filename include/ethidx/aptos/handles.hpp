#pragma once

#include <variant>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/model/move.hpp"

// Single questions about a handle. Each throws Refused or Cancelled.

namespace ethidx::aptos {

struct HandleState {
  HandleId id;
  int64_t counter = 0;  ///< The events that it has ever had.
};

/// Its state, or the node's reason for having no such handle. The handle's id need not be set.
std::variant<HandleState, std::string> look_up(EndpointAccess& endpoint, const Handle& handle);

/// The sequence number of the first event that the node holds; the counter if it holds none.
int64_t earliest_event(EndpointAccess& endpoint, ChainId chain_id, const Handle& handle);

/// Nothing if the node does not hold that event.
std::optional<BlockNumber> version_of(EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
                                      int64_t sequence_number);

}  // namespace ethidx::aptos
