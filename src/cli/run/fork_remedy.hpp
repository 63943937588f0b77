#pragma once

#include "config_names.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::cli {

/// The same fork, with the `drop` command for this invocation's database.
chain::DeepFork with_drop_command(const chain::DeepFork& fork, const Invocation& invocation);

/// Removes the chain's rows from a block on, with all that rests on them. Returns how many blocks were
/// stored. Call it in a transaction.
int64_t drop_blocks(pg::Connection& db, const Chain& chain, BlockNumber from);

/// For `--dev`: drops the forked blocks, and forgets that they were wanted, since the new chain may be
/// shorter.
void drop_forked_blocks(pg::Session& session, const chain::DeepFork& fork);

}  // namespace ethidx::cli
