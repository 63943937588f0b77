#include "ethidx/store/dataset.hpp"

#include "ethidx/pg/locks.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::store {
namespace {

std::vector<std::unique_ptr<const Dataset>>& registered(const ChainFamily& family) {
  static std::array<std::vector<std::unique_ptr<const Dataset>>, chain_families.size()> by_family;
  return by_family.at(std::ranges::find(chain_families, &family) - chain_families.begin());
}

}  // namespace

std::vector<TableColumn> exported_columns(pg::Connection& db, const Table& table) {
  std::vector<TableColumn> columns;
  for (const pg::Row& row : db.query(R"(
      SELECT attname, typname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
      WHERE attrelid = $1::regclass AND attnum > 0 AND attname NOT IN ('declaration_id', 'stream_ids') ORDER BY attnum)",
                                     table.name))
    columns.push_back({row.text(0), row.text(1)});
  return columns;
}

RangeSet Replacement::once_stored(pg::Connection& db) const {
  RangeSet blocks = suspect;
  for (const CoveredRange& other : coverage_within(db, chunk->stream->chain_id, chunk->task, chunk->blocks)) {
    if (other.stream_id == chunk->stream->id) blocks.add(other.blocks);
  }
  return blocks.within(fresh);
}

void Dataset::remove(pg::Connection& db, const Chain& chain, BlockRange blocks, bool may_truncate) const {
  for (const Partition& partition : existing_partitions(db, chain, table.task)) {
    const bool is_whole = blocks.within(partition.blocks) == partition.blocks;
    if (may_truncate && is_whole && pg::try_to_lock_tables(db, {partition.name})) {
      db.script("TRUNCATE " + partition.name);
    } else if (blocks.overlaps(partition.blocks)) {
      db.query(fmt::format("DELETE FROM {} WHERE chain_id = $1 AND block_number BETWEEN $2 AND $3",
                           partition.name),
               chain.id, blocks.from, blocks.to);
    }
  }
}

void Dataset::remove_stream(pg::Connection& db, const StreamSelection& stream, BlockRange blocks,
                            const std::vector<Sharer>& sharers) const {
  std::string sql = fmt::format("DELETE FROM {} WHERE {}", table.name, selected_rows(db, stream.own, blocks));
  for (const Sharer& other : sharers) {
    RangeSet kept = other.held;
    kept.add(other.inherited);
    sql += fmt::format(" AND ({} <@ '{}'::int8multirange AND {}) IS NOT TRUE", table.height_column,
                       multirange(kept).value(), selected_rows(db, other.stream.own, blocks));
  }
  db.query(sql);
}

RangeSet Dataset::first_blocks_with_rows(pg::Connection& db, const Stream& stream,
                                         const std::vector<BlockRange>& ranges) const {
  return ranges_in(stream_rows(db, stream, ranges, "block_number, block_number AS again, e.chain_id",
                               "ORDER BY 1 LIMIT 1"));
}

std::string Dataset::selected_rows(pg::Connection& /*db*/, const Selection& selection,
                                   BlockRange blocks) const {
  return fmt::format("chain_id = {} AND {} BETWEEN {} AND {}", selection.chain_id, table.height_column,
                     blocks.from, blocks.to);
}

// Each range is read by the table's key.
pg::Result Dataset::stream_rows(pg::Connection& db, const Stream& stream,
                                const std::vector<BlockRange>& ranges, std::string_view columns,
                                std::string_view ending) const {
  std::vector<BlockNumber> firsts;
  std::vector<BlockNumber> lasts;
  for (const BlockRange range : ranges) {
    firsts.push_back(range.from);
    lasts.push_back(range.to);
  }
  const std::string sql = fmt::format(R"(
      SELECT found.* FROM streams s, unnest($3::bigint[], $4::bigint[]) AS part (first, last), LATERAL (
        SELECT {} FROM {} e WHERE e.chain_id = $2 AND e.block_number BETWEEN first AND last AND {} {}) AS found
      WHERE s.id = $1 ORDER BY 1, 2, 3)",
                                      columns, table.name, belongs_to_stream(), ending);
  return db.query(sql, stream.id, stream.chain_id, firsts, lasts);
}

void register_dataset(const ChainFamily& family, std::unique_ptr<const Dataset> dataset) {
  registered(family).push_back(std::move(dataset));
}

const std::vector<std::unique_ptr<const Dataset>>& datasets_of(const ChainFamily& family) {
  return registered(family);
}

std::vector<std::string> task_names() {
  std::vector<std::string> names;
  for (const ChainFamily* const family : chain_families) {
    for (const auto& dataset : datasets_of(*family)) {
      if (std::ranges::count(names, to_string(dataset->table.task)) == 0)
        names.push_back(to_string(dataset->table.task));
    }
  }
  return names;
}

const Dataset* find_dataset(ChainId chain_id, TaskCode task) {
  for (const auto& dataset : datasets_of(family_of(chain_id))) {
    if (dataset->table.task == task) return dataset.get();
  }
  return nullptr;
}

const Dataset& dataset_of(ChainId chain_id, TaskCode task) {
  if (const Dataset* const dataset = find_dataset(chain_id, task)) return *dataset;
  throw Error("chain {} has no task '{}'", chain_id, to_string(task));
}

}  // namespace ethidx::store
