#pragma once

#include "ethidx/model/chain_source.hpp"
#include "fetch/headers.hpp"

namespace ethidx::evm {

/// Gives `fetched` the checked traces of `blocks`, and the withdrawals that those were read with. With
/// accounts in the request, it keeps only theirs. It cuts the answer short rather than hold too much.
///
/// `chosen` are the transactions to trace. If it is null all are, and the blocks must have their bodies.
void add_traces(const Node& node, const FetchRequest& request, const Headers& blocks,
                const std::vector<Transaction>* chosen, Fetched& fetched);

}  // namespace ethidx::evm
