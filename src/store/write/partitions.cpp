#include "ethidx/store/write/partitions.hpp"

#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {
namespace {

std::string table_of(const Chain& chain, TaskCode task) {
  return fmt::format("{}_{}", dataset_of(chain.id, task).table.name, chain.id);
}

bool exists(pg::Connection& db, const std::string& table) {
  return !db.query("SELECT FROM pg_class WHERE relname = $1 AND relispartition AND pg_table_is_visible(oid)",
                   table)
              .empty();
}

}  // namespace

Partition partition_holding(const Chain& chain, BlockNumber block, TaskCode task) {
  const BlockNumber first = block - block % chain.partition_blocks;
  return {
      fmt::format("{}_{}", table_of(chain, task), first), {first, first + chain.partition_blocks - 1}, task};
}

std::vector<Partition> existing_partitions(pg::Connection& db, const Chain& chain, TaskCode task) {
  std::vector<Partition> partitions;
  for (const pg::Row& row : db.query(R"(SELECT split_part(relname, '_', -1)::bigint
                                    FROM pg_inherits JOIN pg_class ON oid = inhrelid
                                    WHERE inhparent = to_regclass($1) ORDER BY 1)",
                                     table_of(chain, task))) {
    partitions.push_back(partition_holding(chain, row.integer(0), task));
  }
  return partitions;
}

// A table is made apart and then attached, since making it in place would lock its parent against everyone.
void ensure_partition(pg::Session& session, const Chain& chain, const Partition& partition) {
  if (session.run([&](pg::Connection& db) { return exists(db, partition.name); })) return;
  session.transaction([&](pg::Connection& db) {
    pg::lock_named(db, "partitions");
    const std::string parent = table_of(chain, partition.task);
    if (!exists(db, parent)) {
      db.script(fmt::format(R"(CREATE TABLE {0} (LIKE {1}) PARTITION BY RANGE (block_number);
                               ALTER TABLE {1} ATTACH PARTITION {0} FOR VALUES IN ({2}))",
                            parent, dataset_of(chain.id, partition.task).table.name, chain.id));
    }
    if (!exists(db, partition.name)) {
      db.script(fmt::format(R"(CREATE TABLE {0} (LIKE {1});
                               ALTER TABLE {1} ATTACH PARTITION {0} FOR VALUES FROM ({2}) TO ({3}))",
                            partition.name, parent, partition.blocks.from, partition.blocks.to + 1));
    }
  });
}

}  // namespace ethidx::store
