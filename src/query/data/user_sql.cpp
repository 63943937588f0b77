#include "ethidx/query/data/user_sql.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/query/data/sql_guard.hpp"
#include "ethidx/query/data/table_page.hpp"
#include "ethidx/store/catalog/readers.hpp"

namespace ethidx::query {
namespace {

constexpr int64_t most_result_rows = 10'000;
constexpr size_t most_remembered_connections = 16;

/// Leaves a query that has given enough. Its connection is closed, which ends it on the server.
struct Enough : std::exception {};

// The server must read strings as the parser that checked them did.
void begin_user_query(pg::Connection& db) {
  db.script(fmt::format(R"(
      BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = '{}s'; SET LOCAL lock_timeout = '500ms';
      SET LOCAL standard_conforming_strings = on; SET LOCAL timezone = 'UTC'; SET LOCAL application_name = 'ethidx sql';
      SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL client_connection_check_interval = '200ms')",
                        longest_user_query.count()));
}

void refuse_hidden_calls(pg::Connection& db, const CheckedQuery& query) {
  if (query.possible_calls.empty()) return;
  const pg::Result found = db.query(
      "SELECT proname FROM pg_proc WHERE proname = ANY ($1) AND provolatile <> 'i' AND pronargs - "
      "pronargdefaults <= 1",
      std::vector(query.possible_calls.begin(), query.possible_calls.end()));
  if (found.empty()) return;
  throw BadQuery(
      fmt::format("the function {} is not allowed; if that is a column, write it without its table",
                  found.front().view(0)),
      query.statement);
}

std::vector<Column> columns_of(pg::Connection& db, const CheckedQuery& query) {
  std::vector<Column> columns;
  std::vector<int64_t> types;
  for (const pg::ResultColumn& column : db.describe(query.statement)) {
    columns.push_back({column.name});
    types.push_back(column.type_id);
  }
  auto column = columns.begin();
  for (const pg::Row& type : db.query("SELECT format_type(unnest($1::oid[]), NULL)", types))
    (column++)->type = type.text(0);
  return columns;
}

// One value can have a gigabyte, so the server leaves out a row that is too large before sending it. The line
// break ends a comment that the statement may end with.
std::string as_json_rows(const CheckedQuery& query, const std::vector<Column>& columns) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const Column& column : columns) {
    names.push_back(fmt::format("c{}", names.size()));
    values.push_back(json_value(names.back(), column.type));
  }
  return fmt::format(
      "SELECT CASE WHEN octet_length(cells) <= {} THEN cells END FROM (SELECT "
      "array_to_json(ARRAY[{}]::json[])::text AS cells "
      "FROM ({}\n) AS own {} LIMIT {}) AS limited",
      most_reply_bytes, join(values, ", "), query.statement,
      names.empty() ? "" : "(" + join(names, ", ") + ")", most_result_rows + 1);
}

void read_result(pg::Connection& db, const CheckedQuery& query, const std::vector<pg::Argument>& arguments,
                 SqlResult& result) {
  refuse_hidden_calls(db, query);
  result.columns = columns_of(db, query);
  int64_t count = 0;
  const auto take = [&](const pg::Row& row) {
    if (row.is_null(0) || count == most_result_rows ||
        result.rows.size() + row.view(0).size() > most_reply_bytes)
      throw Enough();
    result.rows.append(count++ == 0 ? "" : ",").append(row.view(0));
  };
  db.stream(as_json_rows(query, result.columns), take, arguments);
}

/// Otherwise it is the server's or the connection's. 08P01 is a wrong number of parameters.
bool is_fault_of_query(const pg::DatabaseError& error) {
  const std::string& state = error.state();
  if (state == "08P01" || state == "53200" || state == "53400") return true;
  return !error.passing() && !state.starts_with("57") && !state.starts_with("55");
}

}  // namespace

void UserSql::admit(pg::Connection& db) {
  if (std::ranges::count(admitted_.copy(), db.serial()) > 0) return;
  const pg::Result own =
      db.query("SELECT session_user, pg_backend_pid(), to_regclass('served_relations') IS NULL");
  const pg::Row& row = own.front();
  if (const auto excess = store::excess_rights(db, row.text(0)))
    throw UnfitLogin("the login of --reader-db {}", *excess);
  if (row.boolean(2)) throw UnfitLogin("the login of --reader-db does not see ethidx's tables");
  if (restrain_) restrain_(row.integer(1));
  const auto admitted = admitted_.lock();
  admitted->push_back(db.serial());
  if (admitted->size() > most_remembered_connections) admitted->pop_front();
}

SqlResult UserSql::run(const std::string& sql, const std::vector<pg::Argument>& arguments,
                       const std::stop_token& stop) {
  const CheckedQuery query = check_query(sql, database_.schema);
  SqlResult result{.rows = "["};
  try {
    pg::Session(database_, stop).run_once([&](pg::Connection& db) {
      admit(db);
      begin_user_query(db);
      try {
        read_result(db, query, arguments, result);
      } catch (const pg::DatabaseError& error) {
        if (!is_fault_of_query(error)) throw;
        const bool has_place = error.place && !error.place->is_internal;
        throw BadQuery(error.what(), query.statement,
                       has_place ? static_cast<int64_t>(error.place->offset) : -1);
      }
      db.script("ROLLBACK");
    });
  } catch (const Enough&) {
    result.is_truncated = true;
  }
  result.rows += ']';
  return result;
}

}  // namespace ethidx::query
