#include "index_plan.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/parameters.hpp"

namespace ethidx::store {
namespace {

// Not "_param_", which PostgreSQL would also put in the name of a user's own index.
constexpr std::string_view parameter_suffix = "_asked_";

// A B-tree refuses a long value, and with it the row.
PlannedIndex parameter_index(int64_t id, const ParameterIndex& index) {
  const std::string value = indexed_value(index);
  return {fmt::format("{}{}", parameter_suffix, id),
          fmt::format("{} WHERE {}",
                      index.kind == ValueKind::text ? fmt::format("USING spgist (({}))", value)
                                                    : fmt::format("(({}), block_number)", value),
                      may_be_event(index.topic, index.event, index.anonymous)),
          value};
}

/// Each is named by what follows its partition's name. Those that take longest come first.
std::vector<PlannedIndex> wanted_indexes(pg::Connection& db, const Chain& chain, TaskCode task) {
  const PlannedIndex by_transaction{"_transaction", "(transaction_hash)"};
  const PlannedIndex by_time{"_time", "USING brin (block_timestamp)"};
  if (task == TaskCode::transactions)
    return {{"_to", "(to_address, block_number)"},
            {"_from", "(from_address, block_number)"},
            by_transaction,
            by_time};
  std::vector<PlannedIndex> indexes{{"_signature", "(event_signature, block_number)"},
                                    {"_contract", "(contract_address, block_number)"},
                                    by_transaction,
                                    by_time};
  for (const auto& [id, index] : requested_indexes(db, chain.id))
    indexes.push_back(parameter_index(id, index));
  return indexes;
}

/// Whether each index is valid, by partition and name.
std::map<std::string, std::map<std::string, bool>> existing_indexes(pg::Connection& db, const Chain& chain,
                                                                    TaskCode task) {
  std::map<std::string, std::map<std::string, bool>> indexes;
  for (const pg::Row& row : db.query(R"(SELECT inhrelid::regclass, relname, indisvalid
                                    FROM pg_inherits JOIN pg_index ON indrelid = inhrelid
                                    JOIN pg_class ON pg_class.oid = indexrelid
                                    WHERE inhparent = to_regclass($1 || '_' || $2))",
                                     to_string(task), chain.id)) {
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
    if (name.starts_with(stem) && parse_integer(name.substr(stem.size()))) work.to_drop.push_back(name);
  }
  return work;
}

}  // namespace

std::vector<IndexWork> plan_indexes(pg::Connection& db, const Chain& chain) {
  std::vector<IndexWork> plan;
  for (const TaskCode task : task_codes) {
    const std::vector<Partition> partitions = existing_partitions(db, chain, task);
    if (partitions.empty()) continue;
    auto existing = existing_indexes(db, chain, task);
    const std::vector<PlannedIndex> wanted = wanted_indexes(db, chain, task);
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
