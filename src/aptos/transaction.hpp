#pragma once

#include "fields.hpp"

namespace ethidx::aptos {

// Both throw Refused unless the transaction is well formed and is that of `version`.

int64_t timestamp_s_of(Json transaction, BlockNumber version);
std::vector<MoveEvent> events_of(Json transaction, BlockNumber version, const MoveFilter& filter);

}  // namespace ethidx::aptos
