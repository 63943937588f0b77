#include "ethidx/query/data/sql_guard.hpp"
#include "query/data/row_order.hpp"
#include "target.hpp"

namespace ethidx::fuzz {
namespace {

/// Values go as arguments, so nothing of the input but a column's name is in the SQL.
void expect_no_text(const std::optional<std::string>& sql) {
  expect(!sql || sql->find_first_of("';\\") == std::string::npos, "a value stays out of the statement");
}

}  // namespace

void try_input(std::string_view input) {
  const query::Relation table{
      "public", "t", "data", {{"a", "bigint", false}, {"b", "text"}, {"c", "bytea"}}, {"a"}};
  const size_t equals = std::min(input.find('='), input.size());
  const std::string value(input.substr(std::min(equals + 1, input.size())));
  query::Arguments arguments;
  expect_no_text(unless_rejected<UsageError>(
      [&] { return query::filter_sql(table, input.substr(0, equals), value, arguments); }));
  expect_no_text(unless_rejected<UsageError>([&] {
    const query::RowOrder order(table, table.key, input.substr(0, equals));
    return order.after(order.cursor_at(value), arguments);
  }));

  const auto checked =
      unless_rejected<query::BadQuery>([&] { return query::check_query(std::string(input), "public"); });
  if (checked)
    expect(query::check_query(checked->statement, "public").statement.size() == checked->statement.size(),
           "what is run passes the check too");
}

}  // namespace ethidx::fuzz
