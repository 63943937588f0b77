#include "ethidx/query/example_query.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::query {
namespace {

constexpr size_t parameters_shown = 4;

struct Example {
  std::string columns;
  std::string relation;
};

/// The view with most of the stream's last thousand rows, of the user's own ABIs if one has any.
std::optional<Example> busiest_view(pg::Connection& db, const std::string& schema, const Stream& stream,
                                    BlockRange blocks) {
  const auto selection = store::stream_selection(db, stream.chain_id, TaskCode::events, stream.name);
  if (!selection) return std::nullopt;
  db.script("SET LOCAL statement_timeout = '5s'");
  const std::string candidates = fmt::format(R"(
      SELECT format('%I.%I', nspname, relname), max(block_number),
             (SELECT string_agg(', ' || quote_ident(attname), '' ORDER BY attnum) FROM pg_attribute
              WHERE attrelid = c.oid AND attnum - $2 BETWEEN 1 AND $3)
      FROM (SELECT declaration_id, block_number FROM events WHERE {} ORDER BY 2 DESC LIMIT 1000) newest
      JOIN declarations own ON own.id = newest.declaration_id
      JOIN declarations shown ON shown.shape = own.shape AND (shown.id = own.id OR shown.origin = 'library')
      JOIN view_names v ON v.declaration_id = shown.id
      JOIN pg_namespace n ON nspname = $1
      JOIN pg_class c ON relnamespace = n.oid AND relname = v.name AND relkind = 'v'
      GROUP BY c.oid, nspname, shown.origin ORDER BY shown.origin = 'abi' DESC, count(*) DESC, 1)",
                                             store::selected_events(*selection, blocks));
  for (const pg::Row& view :
       db.query(candidates, schema, derive::identifying_columns.size(), parameters_shown)) {
    const pg::Result rows = db.query(
        fmt::format("SELECT FROM {} WHERE chain_id = $1 AND block_number = $2 LIMIT 1", view.view(0)),
        stream.chain_id, view.integer(1));
    if (!rows.empty()) return Example{"contract_address" + view.text(2), view.text(0)};
  }
  return std::nullopt;
}

Example subject_for(pg::Session& session, const Stream& stream, TaskCode task, BlockRange blocks) {
  const store::Table& table = store::dataset_of(stream.chain_id, task).table;
  if (!table.has_parameters) return {table.example_columns, table.name};
  try {
    const auto view = session.transaction([&](pg::Connection& db) {
      return busiest_view(db, derive::views_schema(session.database().schema), stream, blocks);
    });
    if (view) return *view;
  } catch (const pg::DatabaseError& error) {
    log::debug("found no view to suggest: {}", error.what());
  }
  return {table.example_columns, table.name};
}

}  // namespace

std::string example_query(pg::Session& session, const Stream& stream, TaskCode task, BlockRange blocks) {
  if (!family_of(stream.chain_id).has_logs) {
    return fmt::format(
        "select version, event_index, type, data from aptos_stream_events where stream_id = {} order by "
        "version desc limit 10",
        stream.id);
  }
  const Example subject = subject_for(session, stream, task, blocks);
  return fmt::format(
      "select block_number, {} from {} where chain_id = {} and block_number between {} and {} "
      "order by block_number desc limit 10",
      subject.columns, subject.relation, stream.chain_id, blocks.from, blocks.to);
}

bool may_have_had_events(pg::Session& session, const Stream& stream) {
  try {
    return session.transaction([&](pg::Connection& db) {
      const auto selection = store::stream_selection(db, stream.chain_id, TaskCode::events, stream.name);
      if (!selection || !store::removed_blocks(db, stream.id, TaskCode::events).empty()) return true;
      db.script("SET LOCAL statement_timeout = '5s'");
      return !db.query("SELECT FROM events WHERE " + store::selected_events(*selection, all_blocks) +
                       " LIMIT 1")
                  .empty();
    });
  } catch (const pg::DatabaseError& error) {
    log::debug("could not tell whether the stream has events: {}", error.what());
    return true;
  }
}

}  // namespace ethidx::query
