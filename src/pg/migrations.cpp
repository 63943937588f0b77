#include "ethidx/pg/migrations.hpp"

#include <algorithm>
#include <map>

#include "ethidx/base/text.hpp"

namespace ethidx::pg {
namespace {

constexpr std::string_view use_own_schema =
    "give ethidx a schema of its own with --schema NAME or ETHIDX_SCHEMA";

constexpr const char* create_history = R"(
  CREATE TABLE flyway_schema_history (
    installed_rank integer NOT NULL CONSTRAINT flyway_schema_history_pk PRIMARY KEY,
    version varchar(50), description varchar(200) NOT NULL, type varchar(20) NOT NULL,
    script varchar(1000) NOT NULL, checksum integer, installed_by varchar(100) NOT NULL,
    installed_on timestamp NOT NULL DEFAULT now(), execution_time integer NOT NULL, success boolean NOT NULL);
  CREATE INDEX flyway_schema_history_s_idx ON flyway_schema_history (success))";

struct Applied {
  std::string version;
  std::string description;
  std::optional<int64_t> checksum;
  bool success = false;
};

struct History {
  bool exists = false;
  std::optional<Version> baseline;
  std::map<Version, Applied> applied;
};

bool has_table(Connection& db, const std::string& schema, std::string_view name) {
  // Unlike to_regclass, this is never answered from a cache that predates the lock.
  return !db.query(R"(SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                      WHERE n.nspname = $1 AND c.relname = $2)",
                   schema, name)
              .empty();
}

History read_history(Connection& db, const std::string& schema) {
  History history{.exists = has_table(db, schema, "flyway_schema_history")};
  if (!history.exists) return history;
  for (const Row& row :
       db.query(R"(SELECT type, version, description, checksum, success FROM flyway_schema_history
                                    WHERE version IS NOT NULL ORDER BY installed_rank)")) {
    const Version version = parse_version(row.view(1));
    if (row.view(0) == "BASELINE") {
      history.baseline = version;
    } else if (row.view(0) == "DELETE") {
      history.applied.erase(version);
    } else if (row.view(0) == "SQL") {
      history.applied[version] = {row.text(1), printable(row.view(2)), row.optional_integer(3),
                                  row.boolean(4)};
    } else if (row.view(0) != "SCHEMA") {
      throw Error("schema \"{}\" has another program's {} migration in flyway_schema_history; {}", schema,
                  printable(row.view(0)), use_own_schema);
    }
  }
  return history;
}

void validate(const Applied& applied, const std::vector<Migration>& migrations, bool is_ours,
              const std::string& schema) {
  const Version version = parse_version(applied.version);
  const auto ours =
      std::ranges::find(migrations, version, [](const Migration& m) { return parse_version(m.version); });
  if (ours == migrations.end() && is_ours && version > parse_version(migrations.back().version)) {
    throw Error(
        "schema \"{}\" is at version {}, from a newer ethidx than this one (version {}); upgrade ethidx",
        schema, applied.version, migrations.back().version);
  }
  if (ours == migrations.end() || ours->description != applied.description) {
    throw Error("schema \"{}\" belongs to another program, whose migration {} is \"{}\"; {}", schema,
                applied.version, applied.description, use_own_schema);
  }
  if (!applied.success) {
    throw Error(
        "migration {} of schema \"{}\" is recorded as failed; undo what it left, then run `flyway repair`",
        applied.version, schema);
  }
  if (applied.checksum && *applied.checksum != ours->checksum) {
    throw Error(
        "schema \"{}\" was made from another {} (checksum {}, not {}); use the ethidx that made it, or {}",
        schema, ours->script, *applied.checksum, ours->checksum, use_own_schema);
  }
}

/// The first migration that is not applied, once the history is shown to be ethidx's.
const Migration* next_pending(Connection& db, const History& history,
                              const std::vector<Migration>& migrations, const std::string& schema) {
  const bool is_ours = has_table(db, schema, "abi_revision");
  for (const auto& [version, applied] : history.applied) validate(applied, migrations, is_ours, schema);
  for (const Migration& migration : migrations) {
    const Version version = parse_version(migration.version);
    if (!history.applied.contains(version) && !(history.baseline && version <= *history.baseline))
      return &migration;
    if (!is_ours) {
      throw Error(
          "flyway_schema_history of schema \"{}\" counts {} as applied, but its tables are not there; {}",
          schema, migration.script, use_own_schema);
    }
  }
  return nullptr;
}

void apply(Connection& db, const Migration& migration, const std::string& schema) {
  const Instant started = Clock::now();
  try {
    db.script(migration.sql);
  } catch (const DatabaseError& error) {
    const bool name_is_taken =
        error.state() == "42P07" || error.state() == "42710" || error.state() == "42723";
    if (!name_is_taken) throw;
    throw Error("schema \"{}\" holds another program's tables ({}) and was left untouched; {}", schema,
                error.what(), use_own_schema);
  }
  db.query(R"(INSERT INTO flyway_schema_history
                (installed_rank, version, description, type, script, checksum, installed_by, execution_time, success)
              SELECT coalesce(max(installed_rank), 0) + 1, $1, $2, 'SQL', $3, $4, current_user, $5, true
              FROM flyway_schema_history)",
           migration.version, migration.description, migration.script, migration.checksum,
           (Clock::now() - started) / 1ms);
}

const Migration* apply_next(Connection& db, const std::vector<Migration>& migrations,
                            const std::string& schema) {
  db.query("SELECT pg_advisory_xact_lock($1)", flyway_lock_key(schema));
  // IF NOT EXISTS would need the right to create schemas even where this one exists.
  if (db.query("SELECT FROM pg_namespace WHERE nspname = $1", schema).empty()) {
    db.script("CREATE SCHEMA " + quote_identifier(schema));
  }
  const History history = read_history(db, schema);
  const Migration* const migration = next_pending(db, history, migrations, schema);
  if (migration == nullptr) return nullptr;
  if (!history.exists) db.script(create_history);
  apply(db, *migration, schema);
  return migration;
}

}  // namespace

std::vector<std::string> migrate(Session& session, const std::vector<Migration>& migrations) {
  const std::string& schema = session.database().schema;
  const auto step = [&](Connection& db) { return apply_next(db, migrations, schema); };
  std::vector<std::string> applied;
  try {
    while (const Migration* migration = session.transaction(step)) applied.push_back(migration->script);
  } catch (const DatabaseError& error) {
    if (error.state() != "42501" && error.state() != "3F000") throw;
    throw Error(
        "cannot set up schema \"{}\": {}; grant this role CREATE on it, or name another with --schema",
        schema, error.what());
  }
  return applied;
}

const Migration* first_pending(Session& session, const std::vector<Migration>& migrations) {
  const std::string& schema = session.database().schema;
  return session.run(
      [&](Connection& db) { return next_pending(db, read_history(db, schema), migrations, schema); });
}

}  // namespace ethidx::pg
