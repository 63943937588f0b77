#include "handlers.hpp"

#include <set>

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "mistakes.hpp"

namespace ethidx::projection {
namespace {

using pg::Connection;
using pg::DatabaseError;

std::vector<Column> columns_of(const EventReader& reader, size_t handler) {
  std::vector<Column> columns{{"projection", pg::quote_literal(reader.definition().name) + "::text"},
                              {"chain_id", fmt::format("({})::bigint", reader.definition().chain_id)}};
  std::ranges::move(reader.columns(reader.handlers()[handler]), std::back_inserter(columns));
  std::vector<std::string*> names;
  names.reserve(columns.size());
  for (Column& column : columns) names.push_back(&column.name);
  std::set<std::string> taken;
  derive::make_distinct(names, taken, derive::longest_sql_name);
  return columns;
}

std::string select_list(const EventReader& reader, size_t handler, bool with_names) {
  std::vector<std::string> list;
  for (const auto& [name, value] : columns_of(reader, handler))
    list.push_back(with_names ? value + " AS " + pg::quote_identifier(name) : value);
  return join(list, ", ");
}

/// Every handler of batches calls its own events `batch`.
std::string with_batch(size_t handler, std::string_view statement) {
  return fmt::format(
      "ALTER VIEW pg_temp.ethidx_event_{0} RENAME TO batch; {1}; "
      "ALTER VIEW pg_temp.batch RENAME TO ethidx_event_{0}",
      handler, statement);
}

void create_input(Connection& db, const EventReader& reader) {
  std::string values;
  for (size_t i = 1; i <= reader.width(); ++i) values += fmt::format(", v{} text", i);
  db.script(
      fmt::format("DISCARD TEMP; CREATE TEMPORARY TABLE ethidx_input (place integer, handler integer{}) ON "
                  "COMMIT DELETE ROWS",
                  values));
}

// The language is SQL and not PL/pgSQL, since PostgreSQL then checks every name when the function is made.
// Without the coalesce, the planner would expect a handful of rows, and sort where it should hash.
void create_handler(Connection& db, const EventReader& reader, size_t index) {
  const Handler& handler = reader.handlers()[index];
  db.script(
      fmt::format("CREATE TEMPORARY VIEW ethidx_event_{0} AS SELECT {1} FROM ethidx_input "
                  "WHERE coalesce(handler = {0}, false)",
                  index, select_list(reader, index, true)));
  const std::string create =
      fmt::format("CREATE FUNCTION pg_temp.ethidx_handler_{}({}) RETURNS integer LANGUAGE sql AS {}", index,
                  handler.takes_batches ? "" : fmt::format("event pg_temp.ethidx_event_{}", index),
                  pg::quote_literal(handler.sql + "\n; SELECT 0"));
  db.script(handler.takes_batches ? with_batch(index, create) : create);
}

std::string batch_call(size_t handler) {
  return with_batch(handler, fmt::format("SELECT pg_temp.ethidx_handler_{}()", handler));
}

/// Some mistakes show only in a plan, such as an ON CONFLICT that no index serves.
void plan_handler(Connection& db, const EventReader& reader, size_t index) {
  db.script("SAVEPOINT trial");
  try {
    db.script(reader.handlers()[index].takes_batches
                  ? batch_call(index)
                  : fmt::format("SELECT pg_temp.ethidx_handler_{}(NULL)", index));
  } catch (const DatabaseError& error) {
    // Other errors come from the trial event, whose values are all null, and are no mistake in the SQL.
    if (error.passing() || error.state().starts_with("42") || error.state() == "0A000") throw;
  }
  db.script("ROLLBACK TO trial");
}

/// One query makes all the calls for single events, so that their statements are planned once.
std::string statements_for(const EventReader& reader, std::span<const Call> calls) {
  std::set<size_t> called;
  for (const Call& call : calls) called.insert(call.handler);
  std::string cases;
  std::string batches;
  for (const size_t handler : called) {
    if (reader.handlers()[handler].takes_batches) {
      batches += batch_call(handler) + ";";
    } else {
      cases += fmt::format(" WHEN {0} THEN pg_temp.ethidx_handler_{0}(ROW({1})::pg_temp.ethidx_event_{0})",
                           handler, select_list(reader, handler, false));
    }
  }
  if (cases.empty()) return batches;
  return fmt::format(
      "SELECT count(CASE handler{} END) FROM (SELECT * FROM ethidx_input ORDER BY place) AS calls; {}", cases,
      batches);
}

}  // namespace

void install_handlers(Connection& db, const EventReader& reader) {
  db.script("SET LOCAL check_function_bodies = off");
  create_input(db, reader);
  for (size_t i = 0; i < reader.handlers().size(); ++i) create_handler(db, reader, i);
}

void check_handlers(Connection& db, const EventReader& reader, const Tables& tables) {
  db.script("SAVEPOINT checks; SET LOCAL check_function_bodies = on");
  tables.forbid_truncation();
  tables.as_projection([&] {
    create_input(db, reader);
    for (size_t i = 0; i < reader.handlers().size(); ++i) {
      const std::string& file = reader.handlers()[i].file;
      std::vector<std::string> columns;
      std::ranges::transform(columns_of(reader, i), std::back_inserter(columns), &Column::name);
      blaming(file, reader.handlers()[i].sql, columns, [&] {
        create_handler(db, reader, i);
        tables.require_no_other_writes(file);
        plan_handler(db, reader, i);
      });
    }
  });
  db.script("ROLLBACK TO checks");
}

std::optional<std::string> try_calls(Connection& db, const EventReader& reader, const Tables& tables,
                                     const Batch& batch, std::span<const Call> calls) {
  if (calls.empty()) return std::nullopt;
  db.script("SAVEPOINT calls; SET LOCAL work_mem = '64MB'; SET CONSTRAINTS ALL IMMEDIATE");
  // Files for batches run after the others. But a file with a schedule must see all events up to its block,
  // and none after it.
  const bool is_split =
      reader.has_schedules() && std::ranges::any_of(reader.handlers(), &Handler::takes_batches);
  try {
    for (auto first = calls.begin(); first != calls.end();) {
      const auto starts_another = [&](const Call& one) {
        return one.event.has_value() != first->event.has_value();
      };
      const std::span<const Call> part(
          first, is_split ? std::find_if(first, calls.end(), starts_another) : calls.end());
      if (first != calls.begin()) db.script("DELETE FROM ethidx_input");
      db.copy("ethidx_input", std::array{batch.input.view().substr(part.front().begin,
                                                                   part.back().end - part.front().begin)});
      tables.as_projection([&] { db.script(statements_for(reader, part)); });
      first += std::ssize(part);
    }
    return std::nullopt;
  } catch (const DatabaseError& error) {
    if (error.passing()) throw;
    db.script("ROLLBACK TO calls");
    return error.what();
  }
}

}  // namespace ethidx::projection
