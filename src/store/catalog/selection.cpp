#include "ethidx/store/catalog/selection.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/model/filter_difference.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {
namespace {

template <class Value>
std::string quoted_values(const SharedSet<Value>& values) {
  std::vector<std::string> quoted;
  quoted.reserve(values.size());
  for (const Value& value : values) quoted.push_back("'" + to_hex(value) + "'");
  return join(quoted, ", ");
}

template <class Value>
std::string one_of(std::string_view column, const SharedSet<Value>& values) {
  return values.empty() ? "" : fmt::format(" AND {} IN ({})", column, quoted_values(values));
}

}  // namespace

bool contains(const Selection& outer, const Selection& inner) {
  return contains(outer.filter, inner.filter) && (!outer.factory_id || outer.factory_id == inner.factory_id);
}

std::vector<StreamSelection> stream_selections(pg::Connection& db, ChainId chain_id, TaskCode task) {
  std::vector<StreamSelection> streams;
  for (const pg::Row& row :
       db.query("SELECT id, name, retired, factory_id FROM streams WHERE chain_id = $1", chain_id)) {
    streams.push_back({row.integer(0),
                       row.text(1),
                       row.boolean(2),
                       {chain_id, task, load_stream(db, row.integer(0)).filter, row.optional_integer(3)}});
  }
  return streams;
}

std::optional<Selection> stream_selection(pg::Connection& db, ChainId chain_id, TaskCode task,
                                          std::string_view stream) {
  const std::vector<StreamSelection> streams = stream_selections(db, chain_id, task);
  const auto found = std::ranges::find(streams, stream, &StreamSelection::name);
  return found == streams.end() ? std::nullopt : std::optional(found->own);
}

std::string is_one_of(const std::vector<std::string_view>& columns, const SharedSet<Address>& addresses) {
  std::vector<std::string> tests;
  tests.reserve(columns.size());
  for (const std::string_view column : columns)
    tests.push_back(fmt::format("{} IN ({})", column, quoted_values(addresses)));
  return "(" + join(tests, " OR ") + ")";
}

bool is_selected_by_events(const Selection& selection) {
  return dataset_of(selection.chain_id, selection.task).table.has_calls && !selection.selects_all() &&
         selection.filter.accounts.empty();
}

std::string selected_events(const Selection& selection, BlockRange blocks) {
  constexpr std::array topic_columns{"event_signature", "topic_1", "topic_2", "topic_3"};
  std::string sql = fmt::format("chain_id = {} AND block_number BETWEEN {} AND {}", selection.chain_id,
                                blocks.from, blocks.to);
  sql += one_of("contract_address", selection.filter.addresses);
  for (size_t i = 0; i < max_topics; ++i) sql += one_of(topic_columns.at(i), selection.filter.topics.at(i));
  if (const SharedSet<Address>& accounts = selection.filter.accounts; !accounts.empty()) {
    SharedSet<Hash32> topics;
    for (const Address& account : accounts) topics.insert(as_topic(account));
    sql += " AND (" + is_one_of({"contract_address"}, accounts);
    for (const char* const column : topic_columns)
      sql += fmt::format(" OR {} IN ({})", column, quoted_values(topics));
    sql += ")";
  }
  if (!selection.factory_id) return sql;
  return fmt::format(R"({} AND EXISTS (
                          SELECT FROM factory_children child WHERE factory_id = {} AND address = contract_address
                                                               AND child.block_number <= events.block_number))",
                     sql, *selection.factory_id);
}

}  // namespace ethidx::store
