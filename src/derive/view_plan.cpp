#include "view_plan.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/store/catalog/parameters.hpp"
#include "view_query.hpp"

namespace ethidx::derive {
namespace {

using pg::Connection;

/// A row of `declarations`, with the name of its view.
struct Event {
  int64_t id = 0;
  std::string origin;
  std::string source;
  std::string name;
  std::string signature;
  std::string shape;
  std::string declaration;
  std::string view;

  [[nodiscard]] std::string subject() const {
    const char* const owner = origin == "abi"       ? "ABI"
                              : origin == "library" ? "library's"
                                                    : "verified contract";
    return fmt::format("{} of the {} {}", name, owner, source);
  }
};

std::vector<Event> read_events(Connection& db, std::string_view view, std::string_view rows) {
  std::vector<Event> events;
  for (const pg::Row& row : db.query(fmt::format(
           "SELECT d.id, origin, source, d.name, signature, shape, declaration, {} FROM {}", view, rows))) {
    events.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4), row.text(5),
                      row.text(6), row.text(7)});
  }
  return events;
}

/// The ABIs' events come first, so that they have the first choice of names.
std::vector<Event> events_to_show(Connection& db) {
  std::vector<Event> events = read_events(db, "''", R"(
      abis a, unnest(declaration_ids) WITH ORDINALITY AS listed (id, place) JOIN declarations d USING (id)
      ORDER BY a.updated_at, a.name, place)");
  std::ranges::move(read_events(db, "''", R"(
      (SELECT DISTINCT ON (source, shape) * FROM declarations WHERE origin = 'library'
       ORDER BY source, shape, id DESC) d)"),
                    std::back_inserter(events));
  return events;
}

/// The events that an ABI's file no longer has, of which there are rows.
std::vector<Event> former_events_to_show(Connection& db) {
  return read_events(db, "''", R"(
      abis a JOIN declarations d ON d.id = ANY (former_declaration_ids)
      WHERE EXISTS (SELECT FROM declarations WHERE shape = d.shape AND used)
      ORDER BY d.id)");
}

/// All events of the contracts that a stream names, and of the others those that have decoded a row.
std::vector<Event> verified_events_to_show(Connection& db) {
  return read_events(db, "''", R"(
      declarations d WHERE d.id IN (
        SELECT id FROM verified_declarations v
        WHERE used OR EXISTS (SELECT FROM streams s
                              WHERE s.chain_id = v.chain_id AND stream_lists(s.id, 'addresses', v.address)))
      ORDER BY d.id)");
}

/// An event keeps its view's name through a correction: of its parameters' names, its layout or its types.
/// Leaves in `named` the views that no event has inherited.
void inherit_names(Connection& db, std::vector<Event>& events, std::vector<Event>& named) {
  for (const auto likeness : {&Event::shape, &Event::signature, &Event::name}) {
    for (Event& event : events) {
      if (!event.view.empty()) continue;
      const auto older = std::ranges::find_if(named, [&](const Event& other) {
        return other.origin == event.origin && other.source == event.source &&
               other.*likeness == event.*likeness;
      });
      if (older == named.end()) continue;
      event.view = older->view;
      if (older->id != event.id)
        db.query("UPDATE view_names SET declaration_id = $2 WHERE name = $1", event.view, event.id);
      named.erase(older);
    }
  }
}

/// An explorer's answer may come at any time, so it must not decide what the user's views are called. Its
/// views give way to them. Leaves in `named` those that have no event any more.
void keep_verified_names(Connection& db, std::vector<Event>& verified, std::vector<Event>& named,
                         const std::vector<Event>& others, std::set<std::string>& taken) {
  std::set<std::string> wanted;
  for (const Event& event : others) {
    if (event.view.empty()) wanted.insert(plain_view_name(event.source, event.name));
  }
  std::erase_if(named, [&](const Event& old) {
    if (old.origin != "explorer") return false;
    if (wanted.contains(old.view)) {
      db.query("DELETE FROM view_names WHERE name = $1", old.view);
      taken.erase(old.view);
      return true;
    }
    const auto same = std::ranges::find(verified, old.id, &Event::id);
    if (same != verified.end()) same->view = old.view;
    return same != verified.end();
  });
}

void give_new_names(Connection& db, std::vector<Event>& events, std::set<std::string>& taken) {
  std::vector<const Event*> newcomers;
  std::vector<std::string*> names;
  for (Event& event : events) {
    if (!event.view.empty()) continue;
    event.view = plain_view_name(event.source, event.name);
    newcomers.push_back(&event);
    names.push_back(&event.view);
  }
  make_distinct(names, taken, longest_sql_name);
  for (const Event* event : newcomers) {
    db.query("INSERT INTO view_names VALUES ($1, $2)", event->view, event->id);
    if (const std::string plain = plain_view_name(event->source, event->name); plain != event->view)
      log::write(event->origin == "explorer" ? log::Level::debug : log::Level::info,
                 fmt::format("the view of {} is {}, since another event has {}", event->subject(),
                             event->view, plain));
  }
}

}  // namespace

std::vector<PlannedView> plan_views(Connection& db, const std::set<std::string>& library_names) {
  std::vector<Event> events = events_to_show(db);
  std::vector<Event> named =
      read_events(db, "v.name", "view_names v JOIN declarations d ON d.id = declaration_id ORDER BY v.name");
  std::set<std::string> taken;
  for (const Event& event : named) taken.insert(event.view);
  inherit_names(db, events, named);
  // They come second, so that a view follows the file when its event gains a parameter.
  std::vector<Event> former = former_events_to_show(db);
  inherit_names(db, former, named);
  std::ranges::move(former, std::back_inserter(events));
  std::vector<Event> verified = verified_events_to_show(db);
  keep_verified_names(db, verified, named, events, taken);
  give_new_names(db, events, taken);
  taken.insert(library_names.begin(), library_names.end());
  give_new_names(db, verified, taken);
  std::ranges::move(verified, std::back_inserter(events));

  const std::map<std::string, std::string> conditions = abi_conditions(db);
  std::map<int64_t, std::string> verified_scopes = verified_conditions(db);
  const auto indexes = store::requested_indexes(db, std::nullopt);
  std::vector<PlannedView> views;
  for (const Event& event : events) {
    const auto scope = conditions.find(event.source);
    std::string condition = "true";
    if (event.origin == "abi") condition = scope == conditions.end() ? "false" : scope->second;
    if (event.origin == "explorer") condition = verified_scopes.try_emplace(event.id, "false").first->second;
    views.push_back({event.view, event.subject(),
                     view_query(abi::parse_declaration(event.declaration), event.shape, condition, indexes)});
  }
  for (const Event& gone : named) views.push_back({gone.view, gone.subject(), ""});
  return views;
}

}  // namespace ethidx::derive
