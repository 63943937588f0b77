#pragma once

#include "ethidx/model/chain_state.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::contracts {

/// Compares some of the sums of an erc20 projection with `balanceOf`, and records that in `erc20_checks`.
/// It takes the tokens that have gone longest without a check, and does nothing while the projection is
/// behind. If `is_routine`, it leaves out those that have had one in the last hour. Throws Unanswered.
void check_balances(pg::Session& session, StateReader& state, ChainId chain_id, const std::string& projection,
                    bool is_routine);

}  // namespace ethidx::contracts
