#include "ethidx/query/data/table_page.hpp"

#include "ethidx/base/text.hpp"
#include "row_order.hpp"

namespace ethidx::query {
namespace {

std::vector<Column> selected_columns(const Relation& relation, std::string_view select) {
  if (select.empty() || select == "*") return relation.columns;
  std::vector<Column> columns;
  for (const std::string_view name : list_items(select)) {
    const Column& column = column_named(relation, trim(name));
    if (std::ranges::count(columns, column.name, &Column::name) == 0) columns.push_back(column);
  }
  return columns;
}

/// One condition for each part that is read by itself. The indexes of ethidx's own tables give an order only
/// within one chain.
std::vector<std::string> parts_of(pg::Connection& db, bool is_by_chain) {
  std::vector<std::string> parts;
  if (is_by_chain) {
    for (const pg::Row& chain : db.query("SELECT chain_id FROM chains"))
      parts.push_back("chain_id = " + chain.text(0));
  }
  if (parts.empty()) parts.emplace_back("true");
  return parts;
}

}  // namespace

TablePage read_page(pg::Connection& db, const Relation& relation, const PageRequest& request) {
  std::vector<std::string> key = relation.key;
  const bool is_by_chain = relation.kind != "projection" && key.size() > 1 && key.front() == "chain_id";
  if (is_by_chain) std::ranges::rotate(key, key.begin() + 1);
  const RowOrder order(relation, key, request.order);
  Arguments arguments;
  std::string conditions;
  for (const auto& [name, value] : request.filters)
    conditions += " AND " + filter_sql(relation, name, value, arguments);
  if (request.cursor) conditions += " AND " + order.after(*request.cursor, arguments);

  const std::string first_rows = fmt::format("ORDER BY {} LIMIT {}", order.sql(), request.limit + 1);
  std::vector<std::string> parts = parts_of(db, is_by_chain);
  for (std::string& part : parts)
    part = fmt::format("(SELECT * FROM {} t WHERE {}{} {})", relation.quoted(), part, conditions, first_rows);
  const std::string sql = fmt::format("SELECT {}, {} FROM ({}) AS t {}",
                                      json_object(selected_columns(relation, request.select), "t"),
                                      order.place_sql(), join(parts, " UNION ALL "), first_rows);
  TablePage page{"["};
  int64_t count = 0;
  std::string last_place;
  const auto take = [&](const pg::Row& row) {
    if (page.next || count == request.limit || page.rows.size() > most_reply_bytes) {
      page.next = order.cursor_at(last_place);
      return;
    }
    page.rows.append(count++ == 0 ? "" : ",").append(row.view(0));
    last_place = row.view(1);
  };
  try {
    db.stream(sql, take, arguments.values);
  } catch (const pg::DatabaseError& error) {
    // A value that is not of its column's type, or a comparison that the type does not have.
    if (error.state().starts_with("22") || error.state() == "42883" || error.state() == "42804")
      throw UsageError("{}", error.what());
    throw;
  }
  page.rows += ']';
  return page;
}

}  // namespace ethidx::query
