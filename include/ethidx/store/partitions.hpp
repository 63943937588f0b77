#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/store/database.hpp"

namespace ethidx::store {

/// A leaf of `events` or `transactions`.
struct Partition {
  std::string name;
  BlockRange blocks;
  TaskCode task = TaskCode::events;
};

Partition partition_holding(const Chain& chain, BlockNumber block, TaskCode task = TaskCode::events);
std::vector<Partition> existing_partitions(Connection& db, const Chain& chain,
                                           TaskCode task = TaskCode::events);

/// Makes the leaf, with its primary key alone, unless it exists. Neither readers nor writers are held up.
void ensure_partition(Session& session, const Chain& chain, const Partition& partition);

}  // namespace ethidx::store
