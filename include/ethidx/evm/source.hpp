#pragma once

#include "ethidx/evm/rows.hpp"
#include "ethidx/model/chain_source.hpp"

namespace ethidx::evm {

using Fetch = std::function<Fetched(const Node&, const FetchRequest&)>;

/// Reads an EVM chain over JSON-RPC, and gets its rows with `fetch`.
std::unique_ptr<ChainSource> make_source_with(const Chain& chain, Fetch fetch);
/// One that fetches only logs.
std::unique_ptr<ChainSource> make_source(const Chain& chain);

}  // namespace ethidx::evm
