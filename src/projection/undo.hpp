#pragma once

#include "tables.hpp"

namespace ethidx::projection {

// The events of one commit are undone together, so a rewind may go back further than it must.

/// From here to the end of the transaction, each write to a projection's table can be undone. `step` runs
/// from the first event's block to the last's.
void record_undo(pg::Connection& db, const std::string& projection, BlockRange step);

/// Undoes the steps that reach `from` or later. Returns the first block to apply again.
BlockNumber undo_from(pg::Connection& db, const std::string& projection, const std::vector<Table>& tables,
                      BlockNumber from);

/// Forgets the steps that end by `block`. Returns where the last of them ended, or -1.
BlockNumber forget_undo(pg::Connection& db, const std::string& projection, BlockNumber block);

}  // namespace ethidx::projection
