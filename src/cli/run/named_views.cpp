#include "named_views.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/known_events.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/signatures/library.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"

namespace ethidx::cli {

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

}  // namespace ethidx::cli
