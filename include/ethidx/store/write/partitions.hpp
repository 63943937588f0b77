#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::store {

/// The part of a dataset's table that holds some blocks of one chain.
struct Partition {
  std::string name;
  BlockRange blocks;
  TaskCode task = TaskCode::events;
};

Partition partition_holding(const Chain& chain, BlockNumber block, TaskCode task = TaskCode::events);
std::vector<Partition> existing_partitions(pg::Connection& db, const Chain& chain,
                                           TaskCode task = TaskCode::events);

/// Makes the leaf, with its primary key alone, unless it exists. Neither readers nor writers are held up.
void ensure_partition(pg::Session& session, const Chain& chain, const Partition& partition);

}  // namespace ethidx::store
