#include "tables.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/derive/grants.hpp"
#include "mistakes.hpp"

namespace ethidx::projection {
namespace {

using pg::quote_identifier;
using pg::quote_literal;
using pg::Row;

// Inside DO, a COMMIT in the file is an error and not the end of our transaction.
void run_file(pg::Connection& db, const Files& files, std::string_view name) {
  const auto file = files.find(std::string(name));
  if (file == files.end()) return;
  blaming(name, [&] {
    db.script("DO " + quote_literal(fmt::format("BEGIN EXECUTE {}; END", quote_literal(file->second))));
  });
}

}  // namespace

Tables::Tables(pg::Connection& db, std::string main_schema, std::string projection)
    : db_(db),
      main_schema_(std::move(main_schema)),
      projection_(std::move(projection)),
      own_schema_("ethidx_projection_" + to_hex(keccak256(main_schema_ + "." + projection_)).substr(2, 16)) {}

std::string Tables::visible(const std::string& table) const {
  return quote_identifier(main_schema_) + "." + quote_identifier(table);
}

void Tables::as_projection(const std::function<void()>& work) const {
  // A day must end at the same moment in every process and in a rebuild.
  db_.script(fmt::format("SET LOCAL search_path = {}, {}; SET LOCAL TimeZone = 'UTC'", own_schema_,
                         quote_identifier(main_schema_)));
  work();
  db_.script("SET LOCAL search_path = " + quote_identifier(main_schema_));
}

void Tables::make_schema(const Files& files, bool with_tables) {
  if (!db_.query("SELECT has_database_privilege(current_database(), 'CREATE')").front().boolean(0))
    throw UsageError("it needs a schema of its own; grant this role CREATE on the database");
  db_.script(fmt::format("DROP SCHEMA IF EXISTS {0} CASCADE; CREATE SCHEMA {0}", own_schema_));
  as_projection([&] {
    if (with_tables) {
      run_file(db_, files, tables_file);
      require_plain_tables();
    }
    const auto tables_and_triggers = [&] {
      return db_
          .query(R"(SELECT count(*) + count(*) FILTER (WHERE relhastriggers) FROM pg_class
                          WHERE relnamespace = $1::regnamespace AND relkind <> 'c')",
                 own_schema_)
          .front()
          .integer(0);
    };
    const int64_t before = tables_and_triggers();
    run_file(db_, files, functions_file);
    if (tables_and_triggers() != before)
      throw UsageError("{}: it may create only functions and types", functions_file);
  });
}

// Undo puts rows back by their keys, in no order, and a rebuild must give the same rows again.
void Tables::require_plain_tables() const {
  const pg::Result faults = db_.query(R"(
      SELECT fault FROM pg_class c, LATERAL (SELECT CASE
        WHEN relkind = 'S' THEN 'a rebuild would not repeat the numbers of a sequence, such as ' || relname
        WHEN relkind <> 'r' OR relpersistence <> 'p' THEN relname || ' is not a plain table or an index'
        WHEN NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
          THEN relname || ' needs a primary key, by which its rows are undone'
        WHEN relhastriggers THEN relname || ' has a foreign key or a trigger, which undo cannot keep to'
        WHEN EXISTS (SELECT FROM pg_attribute JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
                     WHERE attrelid = c.oid AND attname = 'projection' AND attnum <> ALL (conkey))
          THEN relname || ' has the column projection, so it is shared and needs that in its primary key'
        END AS fault) AS f
      WHERE relnamespace = $1::regnamespace AND relkind <> 'i' AND fault IS NOT NULL
      UNION ALL
      SELECT proname || ' belongs in functions.sql' FROM pg_proc WHERE pronamespace = $1::regnamespace
      UNION ALL
      SELECT typname || ' is a type; use text with a CHECK' FROM pg_type
      WHERE typnamespace = $1::regnamespace AND typtype NOT IN ('b', 'c'))",
                                      own_schema_);
  if (!faults.empty()) throw UsageError("{}: {}", tables_file, faults.front().view(0));
}

void Tables::require_no_other_writes(std::string_view file) const {
  const pg::Result others = db_.query(R"(
      SELECT relname FROM pg_locks JOIN pg_class c ON c.oid = relation
      WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock') AND relkind IN ('r', 'p', 'v')
        AND relnamespace NOT IN ($1::regnamespace, 'pg_catalog'::regnamespace, pg_my_temp_schema()))",
                                      own_schema_);
  if (others.empty()) return;
  throw UsageError(
      "{}: it writes {}, which could not be undone; create each table in {}, with no schema's name", file,
      others.front().view(0), tables_file);
}

std::vector<Table> Tables::describe(const std::string& schema) const {
  std::vector<Table> tables;
  for (const Row& row : db_.query(R"(
      SELECT relname, format('%I.%I', nspname, relname), columns, key, shared,
             md5(concat(layout, ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
                        ARRAY(SELECT indisunique || substring(pg_get_indexdef(indexrelid) FROM ' USING .*')
                              FROM pg_index WHERE indrelid = c.oid ORDER BY 1)))
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p',
      LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE attgenerated = '') AS columns,
                      string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (WHERE attnum = ANY (k.conkey)) AS key,
                      bool_or(attname = 'projection') AS shared,
                      array_agg((attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
                                 attgenerated, pg_get_expr(adbin, adrelid))::text ORDER BY attnum) AS layout
               FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
               WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS a
      WHERE nspname = $1 AND ($1 = $2 OR relname IN (SELECT name FROM projection_tables WHERE projection = $3))
      ORDER BY 1)",
                                  schema, own_schema_, projection_)) {
    tables.push_back({row.text(0), row.text(1), row.text(2), row.text(3), row.text(5), row.boolean(4)});
  }
  return tables;
}

std::vector<Table> Tables::in_use(bool rebuilding) const {
  return describe(rebuilding ? own_schema_ : main_schema_);
}

bool Tables::can_keep(const Table& table) const {
  const pg::Result owners =
      db_.query("SELECT projection, shape FROM projection_tables WHERE name = $1", table.name);
  const bool exists = !db_.query("SELECT to_regclass($1)", visible(table.name)).front().is_null(0);
  if (exists && owners.empty())
    throw UsageError("{}: {} exists already and is no projection's; rename one of them", tables_file,
                     table.name);
  for (const Row& owner : owners) {
    if (owner.view(0) == projection_ || (table.shared && owner.view(1) == table.shape)) continue;
    throw UsageError(
        "{0}: {1} belongs to the projection {2}; to share it, make it alike in both and with a column "
        "`projection`, or else run `ethidx drop --projection {2}`",
        tables_file, table.name, owner.view(0));
  }
  return exists && owners.front().view(1) == table.shape;
}

void Tables::record_undo_of(const std::string& relation) {
  db_.script(fmt::format(R"(CREATE TRIGGER ethidx_undo AFTER INSERT OR UPDATE OR DELETE ON {} FOR EACH ROW
                            WHEN (current_setting('ethidx.step', true) <> '') EXECUTE FUNCTION projection_record_undo())",
                         relation));
}

void Tables::make_aside(const Files& files) {
  make_schema(files, true);
  const std::vector<Table> tables = describe(own_schema_);
  if (tables.empty()) throw UsageError("{}: it creates no table", tables_file);
  for (const Table& table : tables) {
    // Another's table is refused now, and not after the rebuild.
    std::ignore = can_keep(table);
    record_undo_of(table.relation);
  }
}

/// Deletes its rows from the tables that stay, and drops the others.
void Tables::release(const std::vector<Table>& kept) {
  for (const Row& row : db_.query(R"(DELETE FROM projection_tables t WHERE projection = $1
                                     RETURNING name, shared, to_regclass(quote_ident(name)) IS NOT NULL,
                                       EXISTS (SELECT FROM projection_tables WHERE name = t.name AND projection <> $1))",
                                  projection_)) {
    if (!row.boolean(2)) continue;
    const bool stays = row.boolean(3) || std::ranges::find(kept, row.view(0), &Table::name) != kept.end();
    // Unlike TRUNCATE, DELETE holds up no reader.
    db_.script(
        fmt::format("{} {} {}", stays ? "DELETE FROM" : "DROP TABLE", visible(row.text(0)),
                    stays && row.boolean(1) ? "WHERE projection = " + quote_literal(projection_) : ""));
  }
}

// LIKE names keys afresh, and ON CONFLICT may refer to one by its name.
void Tables::keep_constraint_names(const std::string& original, const std::string& copy) {
  for (const Row& rename : db_.query(R"(
      SELECT DISTINCT ON (c.oid) format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', c.conrelid::regclass, c.conname, o.conname)
      FROM pg_constraint c JOIN pg_constraint o ON pg_get_constraintdef(o.oid) = pg_get_constraintdef(c.oid)
      WHERE o.conrelid = $1::regclass AND c.conrelid = $2::regclass AND c.conindid <> 0 AND c.conname <> o.conname)",
                                     original, copy))
    db_.script(rename.text(0));
}

void Tables::publish(const Files& files) {
  const std::vector<Table> tables = describe(own_schema_);
  std::vector<Table> kept;
  std::map<std::string, std::string> grants_of_replaced;
  for (const Table& table : tables) {
    if (can_keep(table)) {
      kept.push_back(table);
    } else {
      grants_of_replaced[table.name] = derive::grants_on(db_, visible(table.name));
    }
  }
  release(kept);
  for (const Table& table : tables) {
    const std::string target = visible(table.name);
    if (const auto grants = grants_of_replaced.find(table.name); grants != grants_of_replaced.end()) {
      const pg::Result options = db_.query(
          "SELECT ' WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = "
          "$1::regclass",
          table.relation);
      db_.script(fmt::format("CREATE TABLE {} (LIKE {} INCLUDING ALL){}; {}", target, table.relation,
                             options.front().view(0), grants->second));
      keep_constraint_names(table.relation, target);
      record_undo_of(target);
    }
    db_.script(
        fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", target, table.columns, table.relation));
    db_.query("INSERT INTO projection_tables VALUES ($1, $2, $3, $4)", projection_, table.name, table.shape,
              table.shared);
  }
  make_schema(files, false);
}

void Tables::remove() {
  db_.script(fmt::format("DROP SCHEMA IF EXISTS {} CASCADE", own_schema_));
  release({});
}

}  // namespace ethidx::projection
