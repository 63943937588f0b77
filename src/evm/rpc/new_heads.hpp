#pragma once

#include "ethidx/model/chain_source.hpp"

namespace ethidx::evm {

/// As ChainSource::watch_heads.
[[noreturn]] void watch_heads(const Chain& chain, const EndpointConfig& endpoint, Duration most_silence,
                              const std::function<void(BlockNumber)>& on_head, const std::stop_token& stop);

}  // namespace ethidx::evm
