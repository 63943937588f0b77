#include "named_views.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/known_events.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/derive/view_rows.hpp"
#include "ethidx/signatures/library.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"

namespace ethidx::cli {
namespace {

ViewRows rows_of(pg::Connection& db, const abi::Declaration& event, const std::optional<std::string>& abi) {
  return {event.anonymous ? std::nullopt : std::optional(abi::topic_of(event)),
          derive::view_rows(db, event, abi)};
}

}  // namespace

void request_named_views(pg::Session& session, const Settings& settings, const StreamRequest& request) {
  if (request.filter.topics[0].empty() || !uses_library(settings)) return;
  for (const Value& value : settings.all("event")) {
    const std::string_view name = trim(value.text);
    for (const auto& entry : signatures::library()) {
      const abi::Declaration& event = entry.declaration;
      if (name != event.name && name != derive::plain_view_name(entry.protocol, event.name)) continue;
      // An ABI's event of that name comes first, and has its view already.
      if (std::ranges::count(events_called(name, value, request.abis, true), &event,
                             &config::KnownEvent::declaration) == 0)
        continue;
      session.run([&](pg::Connection& db) {
        store::store_declaration(db, abi::record_of(event, "library", entry.protocol));
      });
    }
  }
}

std::optional<ViewRows> rows_of_view(pg::Connection& db, std::string_view name) {
  // As SQL spells it, a view's name follows its schema's.
  if (const size_t dot = name.find('.'); dot != name.npos && name.substr(0, dot).ends_with("decoded"))
    name.remove_prefix(dot + 1);
  const pg::Result stored = db.query(R"(SELECT declaration, CASE origin WHEN 'abi' THEN source END
                                           FROM view_names v JOIN declarations d ON d.id = declaration_id
                                           WHERE v.name = $1)",
                                     printable(name, SIZE_MAX));
  if (!stored.empty())
    return rows_of(db, abi::parse_declaration(stored.front().view(0)), stored.front().optional_text(1));
  for (const auto& entry : signatures::library()) {
    if (name == derive::plain_view_name(entry.protocol, entry.declaration.name))
      return rows_of(db, entry.declaration, std::nullopt);
  }
  return std::nullopt;
}

}  // namespace ethidx::cli
