#pragma once

#include "ethidx/store/write/partitions.hpp"

namespace ethidx::store {

struct PlannedIndex {
  std::string name;
  std::string definition;  ///< What follows the table in CREATE INDEX.
  std::string expression;  ///< Of an index on a parameter, which needs statistics of its own.
};

/// What a partition's secondary indexes lack.
struct IndexWork {
  Partition partition;
  std::vector<std::string> to_drop;  ///< Invalid, or on a parameter that is no longer asked for.
  std::vector<PlannedIndex> to_build;
};

/// For the chain's partitions, of all its tables, that lack anything. The highest come first.
std::vector<IndexWork> plan_indexes(pg::Connection& db, const Chain& chain);

}  // namespace ethidx::store
