#pragma once

#include "ethidx/consumer/cursor.hpp"
#include "ethidx/projection/registry.hpp"

// What a projection stores of its progress, beyond the cursor that every consumer has. All of it needs a
// transaction that has locked the projection's row.

namespace ethidx::projection {

inline consumer::Key key_of(const std::string& name) {
  return {"projection", name};
}

/// Starts from the first block in the staging tables, which must be empty.
void restart_in_staging(pg::Connection& db, const std::string& name);

/// Gives readers the state that was built in the staging tables.
void publish(pg::Connection& db, const std::string& schema, const Definition& definition);

/// Sets the last block applied, and raises the last block that cannot be undone to `undo_floor`. Outside a
/// rebuild it also updates `cursors`, and announces the blocks `changed`.
void record_progress(pg::Connection& db, const std::string& name, BlockNumber applied, BlockNumber undo_floor,
                     BlockRange changed, bool closes_periods = false);

}  // namespace ethidx::projection
