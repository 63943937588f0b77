#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Sends `NOTIFY ethidx` when the transaction commits.
void announce(pg::Connection& db, ChainId chain_id, std::string_view kind, BlockRange blocks);

/// Records and announces a rewrite of stored rows, of one stream and task or else of all. The stream 0 stands
/// for rows that belong to none.
void record_change(pg::Connection& db, ChainId chain_id, std::string_view kind, BlockRange blocks,
                   std::optional<std::pair<StreamId, TaskCode>> only = std::nullopt);

/// Removes the rows, coverage and hashes of `blocks`, fenced against writers, as a change of `kind`.
/// Returns the number of blocks that had coverage.
int64_t remove_blocks(pg::Connection& db, const Chain& chain, BlockRange blocks, std::string_view kind);

}  // namespace ethidx::store
