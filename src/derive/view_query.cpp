#include "view_query.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/store/catalog/parameters.hpp"

namespace ethidx::derive {
namespace {

constexpr std::string_view has_shape = "declaration_id = ANY (alike.ids)";

bool is_indexed(const ParameterIndex& parameter, const std::map<int64_t, ParameterIndex>& indexes) {
  return std::ranges::any_of(indexes, [&](const auto& entry) { return entry.second == parameter; });
}

std::string column_value(const ParameterIndex& parameter, const std::map<int64_t, ParameterIndex>& indexes) {
  if (is_indexed(parameter, indexes)) return store::indexed_value(parameter);
  std::string value = store::parameter_value(parameter.position, parameter.kind);
  if (parameter.kind == ValueKind::word || parameter.kind == ValueKind::text) return value;
  // PostgreSQL may evaluate a cast on rows that the WHERE clause excludes.
  return fmt::format("CASE WHEN {} THEN {} END", has_shape, value);
}

}  // namespace

// Chains and addresses are written out, so that the planner can prune partitions and weigh the indexes.
std::map<std::string, std::string> abi_conditions(pg::Connection& db) {
  std::map<std::string, std::string> conditions;
  for (const pg::Row& row : db.query(R"(
      SELECT abi, s.chain_id, bool_or(s.address IS NULL AND factory_id IS NULL),
             string_agg(DISTINCT quote_literal(named), ', ' ORDER BY quote_literal(named)),
             string_agg(DISTINCT f.id::text, ', ' ORDER BY f.id::text)
      FROM abi_scopes s
      LEFT JOIN factories f ON f.id = s.factory_id AND s.address IS NULL
      LEFT JOIN unnest(coalesce(f.addresses, ARRAY[s.address])) AS named ON true
      GROUP BY 1, 2 ORDER BY 1, 2)")) {
    std::vector<std::string> contracts;
    if (!row.is_null(3)) contracts.push_back(fmt::format("contract_address IN ({})", row.view(3)));
    if (!row.is_null(4)) {
      contracts.push_back(fmt::format(
          "EXISTS (SELECT FROM factory_children WHERE factory_id IN ({}) AND address = contract_address)",
          row.view(4)));
    }
    std::string& condition = conditions[row.text(0)];
    condition += fmt::format("{}chain_id = {}", condition.empty() ? "" : " OR ", row.integer(1));
    if (!row.boolean(2)) condition += fmt::format(" AND ({})", join(contracts, " OR "));
  }
  return conditions;
}

std::map<int64_t, std::string> verified_conditions(pg::Connection& db) {
  std::map<int64_t, std::string> conditions;
  for (const pg::Row& row : db.query(R"(
      SELECT id, string_agg(format('chain_id = %s AND contract_address IN (%s)', chain_id, addresses), ' OR '
                            ORDER BY chain_id)
      FROM (SELECT id, chain_id, string_agg(DISTINCT quote_literal(address), ', ' ORDER BY quote_literal(address))
            FROM verified_declarations GROUP BY 1, 2) AS by_chain (id, chain_id, addresses)
      GROUP BY 1)"))
    conditions[row.integer(0)] = row.text(1);
  return conditions;
}

// The declarations are looked up by each query, so that a new one's rows show with no change to the view.
// Without the coalesce, the planner would multiply that test's selectivity by the signature's, and expect too
// few rows.
std::string view_query(const abi::Declaration& event, const std::string& shape, const std::string& condition,
                       const std::map<int64_t, ParameterIndex>& indexes) {
  const Hash32 topic = abi::topic_of(event);
  const std::vector<std::string> names = parameter_columns(event);
  std::vector<std::string> columns(identifying_columns.begin(), identifying_columns.end());
  std::string index_hints;
  for (size_t i = 0; i < names.size(); ++i) {
    const ParameterIndex parameter{topic, event.name, event.anonymous, i + 1, kind_of(event.parameters[i])};
    columns.push_back(column_value(parameter, indexes) + " AS " + pg::quote_identifier(names[i]));
    if (parameter.kind != ValueKind::text || !is_indexed(parameter, indexes)) continue;
    // This is true of every row. It shows the planner that the parameter's two indexes hold them all.
    const store::TextLengths lengths = store::text_lengths(parameter);
    index_hints += fmt::format(" AND ({} OR {})", lengths.is_short, lengths.is_long);
  }
  return fmt::format(R"(SELECT {}
                        FROM events, (SELECT ARRAY(SELECT id FROM declarations WHERE shape = {}) AS ids) alike
                        WHERE {} AND coalesce({}, false) AND ({}){})",
                     join(columns, ", "), pg::quote_literal(shape),
                     store::may_be_event(topic, event.name, event.anonymous), has_shape, condition,
                     index_hints);
}

}  // namespace ethidx::derive
