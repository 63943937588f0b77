#pragma once

#include "ethidx/model/chain_state.hpp"

// What getters answer. Each gives nothing for a revert, and for an answer that is not of its type.
namespace ethidx::contracts {

/// A string, or a `bytes32` as the oldest tokens have. It is made one short line of valid UTF-8.
std::optional<std::string> text_answered(const StateAnswer& answer);
std::optional<int64_t> number_answered(const StateAnswer& answer, int64_t most);
/// In decimal.
std::optional<std::string> amount_answered(const StateAnswer& answer);
std::optional<Address> address_answered(const StateAnswer& answer);

}  // namespace ethidx::contracts
