#pragma once

#include "ethidx/evm/classify.hpp"

namespace ethidx::evm {

/// For an error of a method that reads state: whether it is the contract's answer, or tells that the endpoint
/// lacks the state. Nothing if it is neither, or if another method was asked.
std::optional<RefusalKind> kind_of_state_error(const RpcError& error, const Asked& asked);

}  // namespace ethidx::evm
