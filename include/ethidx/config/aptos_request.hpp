#pragma once

#include "ethidx/config/stream_request.hpp"

namespace ethidx::config {

bool names_aptos(const Settings& settings);

void refuse_what_is_for_evm(const Settings& settings);

/// Reads the settings `event` and `address`.
MoveFilter read_move_filter(const Settings& settings);

/// Reads everything of an Aptos stream except its name.
StreamRequest read_aptos_request(const Settings& settings);

/// The `from` and `to` that stand for a handle's, in ledger versions.
Settings versions_for_handle(const Settings& settings);

}  // namespace ethidx::config
