#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Forgets what was learned of contracts from those blocks. On another branch, or after a reset, the same
/// address may hold another contract.
void forget_contract_facts(pg::Connection& db, ChainId chain_id, BlockRange blocks);

/// Grows each time that stored blocks of the chain are removed or repaired. What was read from an endpoint
/// before that may be of a branch that has been left.
int64_t last_rollback(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
