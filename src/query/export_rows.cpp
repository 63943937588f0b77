#include "ethidx/query/export_rows.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/derive/view_rows.hpp"
#include "ethidx/signatures/library.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::query {
namespace {

ViewRows rows_of(pg::Connection& db, const abi::Declaration& event, const std::optional<std::string>& abi,
                 std::optional<int64_t> verified_id = std::nullopt) {
  return {event.anonymous ? std::nullopt : std::optional(abi::topic_of(event)),
          derive::view_rows(db, event, abi, verified_id)};
}

}  // namespace

// The lock comes before the snapshot, since TRUNCATE takes rows from under an older one. The reader may pause
// for any time, between queries too.
void begin_export(pg::Connection& db, TaskCode task) {
  std::string tables = "events";
  for (const ChainFamily* const family : chain_families) {
    for (const auto& dataset : store::datasets_of(*family)) {
      if (dataset->table.task == task) tables += ", " + dataset->table.name;
    }
  }
  db.script(fmt::format(R"(BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                           SET LOCAL idle_in_transaction_session_timeout = 0;
                           SET LOCAL client_connection_check_interval = '1s';
                           LOCK {} IN ACCESS SHARE MODE)",
                        tables));
}

std::optional<ViewRows> rows_of_view(pg::Connection& db, std::string_view name) {
  // As SQL spells it, a view's name follows its schema's.
  if (const size_t dot = name.find('.'); dot != name.npos && name.substr(0, dot).ends_with("decoded"))
    name.remove_prefix(dot + 1);
  const pg::Result stored = db.query(R"(SELECT declaration, CASE origin WHEN 'abi' THEN source END,
                                                  CASE origin WHEN 'explorer' THEN d.id END
                                           FROM view_names v JOIN declarations d ON d.id = declaration_id
                                           WHERE v.name = $1)",
                                     printable(name, SIZE_MAX));
  if (!stored.empty())
    return rows_of(db, abi::parse_declaration(stored.front().view(0)), stored.front().optional_text(1),
                   stored.front().optional_integer(2));
  for (const auto& entry : signatures::library()) {
    if (name == derive::plain_view_name(entry.protocol, entry.declaration.name))
      return rows_of(db, entry.declaration, std::nullopt);
  }
  return std::nullopt;
}

std::string any_event_of(const std::set<Hash32>& topics, const std::vector<ViewRows>& views) {
  std::vector<std::string> conditions;
  conditions.reserve(topics.size() + views.size());
  for (const Hash32& topic : topics)
    conditions.push_back(fmt::format("event_signature = '{}'", to_hex(topic)));
  for (const ViewRows& view : views) conditions.push_back(view.condition);
  return join(conditions, " OR ");
}

void add_exported_rows(std::string& rows, pg::Connection& db, const store::Selection& selection,
                       BlockRange blocks, const std::string& events) {
  rows += rows.empty() ? "" : " OR ";
  const store::Dataset& dataset = store::dataset_of(selection.chain_id, selection.task);
  rows += dataset.selected_rows(db, selection, blocks);
  if (events.empty()) return;
  if (selection.task == TaskCode::events) {
    rows += fmt::format(" AND ({})", events);
  } else {
    rows += fmt::format(
        R"( AND EXISTS (SELECT FROM events WHERE ({0}) AND (chain_id, block_number, transaction_index) =
                              ({1}.chain_id, {1}.block_number, {1}.transaction_index)))",
        events, dataset.table.name);
  }
}

}  // namespace ethidx::query
