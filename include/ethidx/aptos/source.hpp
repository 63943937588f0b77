#pragma once

#include "ethidx/model/chain_source.hpp"

namespace ethidx::aptos {

/// Reads a fullnode's REST API. Its blocks are ledger versions, each final as soon as it exists.
std::unique_ptr<ChainSource> make_source(const Chain& chain);

}  // namespace ethidx::aptos
