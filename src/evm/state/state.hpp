#pragma once

#include "ethidx/model/chain_state.hpp"
#include "rpc/node.hpp"

namespace ethidx::evm {

/// One reply for each query. It throws Refused only for a failure of them all.
std::vector<StateReply> read_state(const Node& node, std::span<const StateQuery> queries);

/// Nothing if the endpoint lacks the receipt, or the transaction failed.
std::optional<Creation> read_creation(const Node& node, const Hash32& transaction, const Address& contract);

}  // namespace ethidx::evm
