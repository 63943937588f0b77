#pragma once

#include "ethidx/base/threads.hpp"
#include "ethidx/pool/pool.hpp"

namespace ethidx::pipeline {

/// Probes the pool's endpoints as they fall due, each on a thread, so that none waits for the slowest.
std::jthread start_prober(pool::Pool& pool, const Chain& chain, const SourceFactory& make_source,
                          StopGroup& group);

constexpr std::string_view websocket_role = "a WebSocket endpoint only announces new heads, to a follower";

/// Whether ethidx can send calls to the URL.
bool takes_calls(const std::string& url);

/// The chain that most of the endpoints report. It does not wait long for those that are slow.
ChainId detect_chain(const std::vector<EndpointConfig>& endpoints, const SourceFactory& make_source,
                     const std::stop_token& stop);

}  // namespace ethidx::pipeline
