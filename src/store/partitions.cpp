#include "ethidx/store/partitions.hpp"

#include "ethidx/store/locks.hpp"

namespace ethidx::store {
namespace {

std::string table_of(const Chain& chain) {
  return fmt::format("events_{}", chain.id);
}

bool exists(Connection& db, const std::string& table) {
  return !db.query("SELECT FROM pg_class WHERE relname = $1 AND relispartition AND pg_table_is_visible(oid)",
                   table)
              .empty();
}

}  // namespace

Partition partition_holding(const Chain& chain, BlockNumber block) {
  const BlockNumber first = block - block % chain.partition_blocks;
  return {fmt::format("{}_{}", table_of(chain), first), {first, first + chain.partition_blocks - 1}};
}

std::vector<Partition> existing_partitions(Connection& db, const Chain& chain) {
  std::vector<Partition> partitions;
  for (const Row& row : db.query(R"(SELECT split_part(relname, '_', 3)::bigint
                                    FROM pg_inherits JOIN pg_class ON oid = inhrelid
                                    WHERE inhparent = to_regclass($1) ORDER BY 1)",
                                 table_of(chain))) {
    partitions.push_back(partition_holding(chain, row.integer(0)));
  }
  return partitions;
}

// A table is made apart and then attached, since making it in place would lock its parent against everyone.
void ensure_partition(Session& session, const Chain& chain, const Partition& partition) {
  if (session.run([&](Connection& db) { return exists(db, partition.name); })) return;
  session.transaction([&](Connection& db) {
    db.script(fmt::format("SELECT pg_advisory_xact_lock({})", advisory_key("'partitions'")));
    if (!exists(db, table_of(chain))) {
      db.script(fmt::format(R"(CREATE TABLE {0} (LIKE events) PARTITION BY RANGE (block_number);
                               ALTER TABLE events ATTACH PARTITION {0} FOR VALUES IN ({1}))",
                            table_of(chain), chain.id));
    }
    if (!exists(db, partition.name)) {
      db.script(fmt::format(R"(CREATE TABLE {0} (LIKE events);
                               ALTER TABLE {1} ATTACH PARTITION {0} FOR VALUES FROM ({2}) TO ({3}))",
                            partition.name, table_of(chain), partition.blocks.from, partition.blocks.to + 1));
    }
  });
}

}  // namespace ethidx::store
