#include "ethidx/derive/view_keeper.hpp"

#include "ethidx/abi/catalog.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/derive/grants.hpp"
#include "ethidx/derive/naming.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/store/catalog/readers.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "view_plan.hpp"

namespace ethidx::derive {
namespace {

using pg::Connection;
using pg::DatabaseError;

constexpr auto between_looks = 500ms;
constexpr auto first_retry = 250ms;
constexpr int tries_before_warning = 3;

constexpr std::string_view columns_differ = "42P16";
constexpr std::string_view has_dependents = "2BP01";

// The comment on a view says that it is ours, and which definition it has.
constexpr std::string_view our_mark = "Made by ethidx for ";

/// Changes with whatever goes into the definition of a view.
constexpr std::string_view stamp_query =
    "SELECT revision || ARRAY(SELECT id FROM parameter_indexes ORDER BY 1)::text FROM abi_revision";

std::string comment_for(const PlannedView& view) {
  return fmt::format("{}{} ({})", our_mark, view.subject, to_hex(keccak256(view.query)).substr(2, 16));
}

/// The comment of each relation in the schema, or of the one named.
std::map<std::string, std::string> comments_in(Connection& db, const std::string& schema,
                                               const std::optional<std::string>& name = std::nullopt) {
  std::map<std::string, std::string> comments;
  for (const pg::Row& row : db.query(R"(
      SELECT relname, CASE relkind WHEN 'v' THEN obj_description(c.oid, 'pg_class') END
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE nspname = $1 AND ($2::name IS NULL OR relname = $2))",
                                     schema, name)) {
    comments[row.text(0)] = row.text(1);
  }
  return comments;
}

bool is_up_to_date(const PlannedView& view, const std::map<std::string, std::string>& comments) {
  const auto found = comments.find(view.name);
  if (view.query.empty()) return found == comments.end() || !found->second.starts_with(our_mark);
  return found != comments.end() && found->second == comment_for(view);
}

// Readers queue behind a statement that waits for a view's lock, so it must give up soon. A view that is lost
// in a crash is made again, so the commit need not wait for the disk.
void take_turn(Connection& db) {
  db.script(fmt::format(R"(SET LOCAL lock_timeout = '3s'; SELECT pg_advisory_xact_lock({});
                           SET LOCAL lock_timeout = '200ms'; SET LOCAL synchronous_commit = off)",
                        pg::advisory_key("'views'")));
}

void require_schema(Connection& db, const std::string& schema) {
  const pg::Result found =
      db.query("SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1", schema);
  if (found.empty()) return db.script("CREATE SCHEMA " + pg::quote_identifier(schema));
  if (!found.front().boolean(0)) throw DatabaseError("42501", "permission denied for schema " + schema);
}

/// Returns the statements that give its successor the same grants.
std::string drop_view(Connection& db, const std::string& relation) {
  std::string grants = grants_on(db, relation);
  db.script("DROP VIEW IF EXISTS " + relation);
  return grants;
}

/// Returns false if another relation has the name.
bool write_view(Connection& db, const std::string& schema, const PlannedView& view, bool anew) {
  const auto comments = comments_in(db, schema, view.name);
  if (is_up_to_date(view, comments)) return true;
  if (!comments.empty() && !comments.begin()->second.starts_with(our_mark)) return false;
  const std::string relation = pg::quote_identifier(schema) + "." + pg::quote_identifier(view.name);
  const std::string grants = anew || view.query.empty() ? drop_view(db, relation) : "";
  if (view.query.empty()) return true;
  db.script(fmt::format("CREATE {0} VIEW {1} AS {2}; COMMENT ON VIEW {1} IS {3}; {4}",
                        comments.empty() ? "" : "OR REPLACE", relation, view.query,
                        pg::quote_literal(comment_for(view)), grants));
  store::share_with_readers(db, relation);
  return true;
}

}  // namespace

ViewKeeper::ViewKeeper(pg::Session& session, std::stop_token stop)
    : session_(session), stop_(std::move(stop)), schema_(views_schema(session.database().schema)) {}

void ViewKeeper::add_library(const std::string& protocol, const abi::Declaration& declaration) {
  library_.emplace(abi::topic_of(declaration), LibraryEvent{protocol, &declaration});
  library_names_.insert(plain_view_name(protocol, declaration.name));
}

void ViewKeeper::refresh() {
  was_skipped_ = Clock::now() < next_look_;
  if (!was_skipped_) attempt();
}

void ViewKeeper::finish() {
  failures_ = 0;
  next_retry_ = {};
  while (attempt() == Outcome::busy && failures_ <= tries_before_warning) {
    if (!sleep_for(next_retry_ - Clock::now(), stop_)) throw Cancelled();
  }
}

ViewKeeper::Outcome ViewKeeper::attempt() {
  const pg::Result found = session_.run([](Connection& db) {
    return db.query(
        fmt::format("SELECT ({}), count(*) FILTER (WHERE used) + count(*) FILTER (WHERE origin = 'library') "
                    "FROM declarations",
                    stamp_query));
  });
  const std::string stamp = found.front().text(0);
  const std::string state = stamp + found.front().text(1);
  if (state != seen_state_ || (outcome_ != Outcome::done && Clock::now() >= next_retry_)) {
    outcome_ = apply_changes(stamp);
    seen_state_ = state;
    next_retry_ = Clock::now() + backoff(first_retry, failures_, outcome_ == Outcome::busy ? 5s : 30s);
    failures_ = outcome_ == Outcome::done ? 0 : failures_ + 1;
  }
  next_look_ = Clock::now() + between_looks;
  return outcome_;
}

ViewKeeper::Outcome ViewKeeper::apply_changes(const std::string& stamp) {
  std::vector<PlannedView> changes;
  try {
    changes = session_.transaction([this](Connection& db) {
      take_turn(db);
      store_library_twins(db);
      std::vector<PlannedView> views = plan_views(db, library_names_);
      std::erase_if(
          views, [comments = comments_in(db, schema_)](auto& view) { return is_up_to_date(view, comments); });
      if (!views.empty()) require_schema(db, schema_);
      return views;
    });
  } catch (const DatabaseError& error) {
    const bool busy = error.state() == pg::lock_not_available;
    if (busy && failures_ < tries_before_warning) return Outcome::busy;
    warn_once(fmt::format("cannot make the typed views ({}); indexing goes on. {}", error.what(),
                          busy
                              ? "`ethidx redecode` or the next run makes them"
                              : fmt::format("Create the schema {} and grant this role USAGE and CREATE on it",
                                            pg::quote_identifier(schema_))));
    return busy ? Outcome::busy : Outcome::refused;
  }
  Outcome worst = Outcome::done;
  for (const PlannedView& view : changes) worst = std::max(worst, apply(view, stamp));
  return worst;
}

ViewKeeper::Outcome ViewKeeper::apply(const PlannedView& view, const std::string& stamp) {
  const std::string name = schema_ + "." + view.name;
  // Replacing in place keeps the views that depend on it, but cannot change a column.
  for (bool anew = false;; anew = true) {
    try {
      return session_.transaction([&](Connection& db) {
        take_turn(db);
        // Another process may have applied a newer plan than this one.
        if (db.query(std::string(stamp_query)).front().view(0) != stamp) return Outcome::busy;
        if (write_view(db, schema_, view, anew)) return Outcome::done;
        warn_once(fmt::format("{} is not ethidx's and is left alone, so {} has no view; rename or drop it",
                              name, view.subject));
        return Outcome::refused;
      });
    } catch (const DatabaseError& error) {
      if (error.state() == columns_differ && !anew) continue;
      if (error.state() == pg::lock_not_available) {
        if (failures_ >= tries_before_warning) {
          warn_once(name +
                    " is out of date, and another transaction is using it; this run or the next "
                    "updates it when that ends");
        }
        return Outcome::busy;
      }
      warn_once(
          error.state() == has_dependents
              ? fmt::format("{} no longer matches its ABI, and is left as it was ({}); drop what depends "
                            "on it, and this run or the next updates it",
                            name, error.what())
              : fmt::format("cannot make the view {}: {}", name, error.what()));
      return Outcome::refused;
    }
  }
}

// A library event has rows too if another declaration of its shape, such as an ABI's, decoded them all.
void ViewKeeper::store_library_twins(Connection& db) const {
  std::vector<Hash32> topics;
  for (const auto& [topic, event] : library_) topics.push_back(topic);
  for (const pg::Row& row : db.query(R"(
      SELECT DISTINCT ON (shape) topic, declaration FROM declarations d
      WHERE used AND NOT anonymous AND topic = ANY ($1)
        AND NOT EXISTS (SELECT FROM declarations WHERE shape = d.shape AND origin = 'library'))",
                                     topics)) {
    const abi::Declaration used = abi::parse_declaration(row.view(1));
    for (auto [each, end] = library_.equal_range(row.hex<Hash32>(0)); each != end; ++each) {
      const auto& [protocol, declaration] = each->second;
      if (std::ranges::equal(declaration->parameters, used.parameters, {}, &abi::Parameter::indexed,
                             &abi::Parameter::indexed)) {
        store::store_declaration(db, abi::record_of(*declaration, "library", protocol));
      }
    }
  }
}

void ViewKeeper::warn_once(const std::string& message) {
  if (warnings_.insert(message).second) log::warning("{}", message);
}

}  // namespace ethidx::derive
