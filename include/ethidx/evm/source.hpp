#pragma once

#include "ethidx/model/chain_source.hpp"

namespace ethidx::evm {

/// Reads an EVM chain over JSON-RPC.
std::unique_ptr<ChainSource> make_source(const Chain& chain);

}  // namespace ethidx::evm
