#pragma once

#include "ethidx/model/task.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Where a moment falls among the blocks, as far as the stored rows of the task's table tell.
struct Moment {
  /// Every row before this block is earlier, and no other is. Where the blocks around it have no rows, it is
  /// reckoned from the pace of the chain.
  BlockNumber block = 0;
  BlockRange plausible;               ///< Where else it may be.
  BlockNumber last_earlier_row = -1;  ///< The last block that has a row before the moment.
};

/// Nothing if the chain has no rows.
std::optional<Moment> locate_moment(pg::Connection& db, const Chain& chain, TaskCode task,
                                    int64_t unix_seconds);

}  // namespace ethidx::store
