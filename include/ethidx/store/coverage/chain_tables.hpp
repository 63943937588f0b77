#pragma once

#include <memory>

#include "ethidx/model/stored_chain.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::store {

/// The chain as PostgreSQL has it, over a connection of its own. `chain` must outlive it.
std::unique_ptr<StoredChain> open_stored_chain(const pg::Database& database, const Chain& chain,
                                               const std::stop_token& stop);

}  // namespace ethidx::store
