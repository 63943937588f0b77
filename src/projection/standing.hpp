#pragma once

#include "ethidx/projection/registry.hpp"

namespace ethidx::projection {

/// A projection's row, and its place among its streams' coverage.
struct Standing {
  int64_t epoch = 0;
  BlockNumber applied = -1;
  BlockNumber undo_floor = -1;
  std::optional<BlockNumber> ready_at;  ///< Set in a rebuild.
  BlockNumber reach = -1;
  std::optional<BlockNumber> goal;
  BlockNumber finalized = -1;
  bool must_rewind = false;
  std::string state;
  std::string reason;

  /// Whether a rebuild has come as far as the old state, or as far as there are blocks.
  [[nodiscard]] bool is_ready() const {
    return ready_at && applied >= std::min(*ready_at, goal.value_or(max_block));
  }
};

/// Once for a connection, since an idle worker would spend most of its time planning the query.
void prepare_standing(pg::Connection& db, const std::string& name);
/// Nothing if the projection is gone.
std::optional<Standing> read_standing(pg::Connection& db);

// The rest need a transaction. Take the locks in this order.

/// For whatever makes or drops tables, which projections may share.
void lock_tables(pg::Connection& db);
/// Waits for any other process that is changing the projection. False if it has moved from `seen` since.
bool lock_projection(pg::Connection& db, const std::string& name, const Standing& seen);

/// Starts from nothing in the tables aside, which must be empty.
void restart_aside(pg::Connection& db, const std::string& name);
/// Gives readers the state that was built aside.
void publish(pg::Connection& db, const std::string& schema, const Definition& definition);

/// Sets the last block applied, and clears the error. `changed` are the blocks to announce.
void move_cursor(pg::Connection& db, const std::string& name, BlockNumber applied, BlockNumber undo_floor,
                 BlockRange changed);

}  // namespace ethidx::projection
