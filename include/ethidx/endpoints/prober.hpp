#pragma once

#include "ethidx/base/threads.hpp"
#include "ethidx/pool/pool.hpp"

namespace ethidx::endpoints {

/// Probes the pool's endpoints as they fall due, each on a thread, so that none waits for the slowest.
std::jthread start_prober(pool::Pool& pool, const Chain& chain, const SourceFactory& make_source,
                          StopGroup& group);

constexpr std::string_view websocket_role = "a WebSocket endpoint only announces new heads, to a follower";

}  // namespace ethidx::endpoints
