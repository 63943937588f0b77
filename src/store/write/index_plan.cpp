#include "index_plan.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/parameters.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {
namespace {

// Not "_param_", which PostgreSQL would also put in the name of a user's own index.
constexpr std::string_view parameter_suffix = "_asked_";

// A B-tree refuses a long value, and with it the row. A hash index takes any, but is slow where one value
// comes very often, so it gets only the long ones.
std::vector<PlannedIndex> parameter_indexes(int64_t id, const ParameterIndex& index) {
  const std::string name = fmt::format("{}{}", parameter_suffix, id);
  const std::string value = indexed_value(index);
  const std::string of_event = may_be_event(index.topic, index.event, index.anonymous);
  const std::string tree = fmt::format("(({}), block_number) WHERE {}", value, of_event);
  if (index.kind != ValueKind::text) return {{name, tree, value}};
  const TextLengths lengths = text_lengths(index);
  return {
      {name + "_short", fmt::format("{} AND {}", tree, lengths.is_short), value},
      {name + "_long", fmt::format("USING hash (({})) WHERE {} AND {}", value, of_event, lengths.is_long)}};
}

/// `ending` follows the parameter suffix. A user's own index may have that suffix too.
bool is_own_ending(std::string_view ending) {
  const size_t cut = std::min(ending.find('_'), ending.size());
  const std::string_view kind = ending.substr(cut);
  return parse_integer(ending.substr(0, cut)) && (kind.empty() || kind == "_short" || kind == "_long");
}

/// Each is named by what follows its partition's name.
std::vector<PlannedIndex> wanted_indexes(pg::Connection& db, const Chain& chain, const Table& table) {
  std::vector<PlannedIndex> indexes;
  indexes.reserve(table.indexes.size());
  for (const Table::Index& index : table.indexes) indexes.push_back({index.suffix, index.definition});
  if (!table.has_parameters) return indexes;
  for (const auto& [id, index] : requested_indexes(db, chain.id))
    std::ranges::move(parameter_indexes(id, index), std::back_inserter(indexes));
  return indexes;
}

/// Whether each index is valid, by partition and name.
std::map<std::string, std::map<std::string, bool>> existing_indexes(pg::Connection& db, const Chain& chain,
                                                                    const Table& table) {
  std::map<std::string, std::map<std::string, bool>> indexes;
  for (const pg::Row& row : db.query(R"(SELECT inhrelid::regclass, relname, indisvalid
                                    FROM pg_inherits JOIN pg_index ON indrelid = inhrelid
                                    JOIN pg_class ON pg_class.oid = indexrelid
                                    WHERE inhparent = to_regclass($1 || '_' || $2))",
                                     table.name, chain.id)) {
    indexes[row.text(0)][row.text(1)] = row.boolean(2);
  }
  return indexes;
}

IndexWork work_on(const Partition& partition, const std::vector<PlannedIndex>& wanted,
                  std::map<std::string, bool> existing) {
  IndexWork work{partition};
  for (PlannedIndex index : wanted) {
    index.name.insert(0, partition.name);
    const auto found = existing.extract(index.name);
    if (found && found.mapped()) continue;
    if (found) work.to_drop.push_back(index.name);
    work.to_build.push_back(std::move(index));
  }
  const std::string stem = partition.name + std::string(parameter_suffix);
  for (const auto& [name, valid] : existing) {
    if (name.starts_with(stem) && is_own_ending(name.substr(stem.size()))) work.to_drop.push_back(name);
  }
  return work;
}

}  // namespace

std::vector<IndexWork> plan_indexes(pg::Connection& db, const Chain& chain) {
  std::vector<IndexWork> plan;
  for (const auto& dataset : datasets_of(family_of(chain.id))) {
    const Table& table = dataset->table;
    if (!table.is_partitioned) continue;
    const std::vector<Partition> partitions = existing_partitions(db, chain, table.task);
    if (partitions.empty()) continue;
    auto existing = existing_indexes(db, chain, table);
    const std::vector<PlannedIndex> wanted = wanted_indexes(db, chain, table);
    for (const Partition& partition : partitions) {
      IndexWork work = work_on(partition, wanted, std::move(existing[partition.name]));
      if (!work.to_build.empty() || !work.to_drop.empty()) plan.push_back(std::move(work));
    }
  }
  std::ranges::stable_sort(plan, std::greater(),
                           [](const IndexWork& work) { return work.partition.blocks.from; });
  return plan;
}

}  // namespace ethidx::store
