#include "tables.hpp"

#include "additions.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/store/catalog/readers.hpp"
#include "mistakes.hpp"
#include "table_locks.hpp"

namespace ethidx::projection {
namespace {

using pg::quote_identifier;
using pg::quote_literal;
using pg::Row;

// Inside DO, a COMMIT in the file is an error and not the end of our transaction.
void run_file(pg::Connection& db, const Files& files, std::string_view name) {
  const auto file = files.find(std::string(name));
  if (file == files.end()) return;
  blaming(name, file->second, {}, [&] {
    db.script("DO " + quote_literal(fmt::format("BEGIN EXECUTE {}; END", quote_literal(file->second))));
  });
}

std::vector<std::string> relations_of(const std::vector<Table>& tables) {
  std::vector<std::string> relations;
  relations.reserve(tables.size());
  for (const Table& table : tables) relations.push_back(table.relation);
  return relations;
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

void Tables::drop_schema() {
  db_.script(fmt::format("DROP SCHEMA IF EXISTS {} CASCADE", own_schema_));
}

void Tables::make_schema(const Files& files, bool with_tables) {
  if (!db_.query("SELECT has_database_privilege(current_database(), 'CREATE')").front().boolean(0))
    throw UsageError("it needs a schema of its own; grant this role CREATE on the database");
  db_.script("CREATE SCHEMA " + own_schema_);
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

// After a reorg, rows are restored by their primary keys and in no particular order. And a rebuild must give
// the same rows again.
void Tables::require_plain_tables() const {
  const pg::Result faults = db_.query(R"(
      SELECT fault FROM pg_class c, LATERAL (SELECT CASE
        WHEN relkind = 'S' THEN 'a rebuild would not repeat the numbers of a sequence, such as ' || relname
        WHEN relkind <> 'r' OR relpersistence <> 'p' THEN relname || ' is not a plain table or an index'
        WHEN NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
          THEN relname || ' needs a primary key, by which its rows are undone'
        WHEN relhastriggers THEN relname || ' has a foreign key or a trigger, but after a reorg rows are restored in any order'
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
  for (const Row& row : db_.query(fmt::format(R"(
      SELECT relname, format('%I.%I', nspname, relname), columns, key, shared,
             md5(concat(layout, ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid ORDER BY 1),
                        ARRAY(SELECT {} FROM pg_index WHERE indrelid = c.oid ORDER BY 1)))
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
                                              index_shape),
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

void Tables::make_staging(const Files& files) {
  without_holding_up_readers(db_, relations_of(describe(own_schema_)), [&] { drop_schema(); });
  make_schema(files, true);
  const std::vector<Table> tables = describe(own_schema_);
  if (tables.empty()) throw UsageError("{}: it creates no table", tables_file);
  for (const Table& table : tables) {
    // Another's table is refused now, and not after the rebuild.
    std::ignore = can_keep(table);
    record_undo_of(table.relation);
  }
}

std::vector<std::string> Tables::names_to_drop(const std::vector<Table>& kept) const {
  std::vector<std::string> names;
  for (const Row& row : db_.query(R"(
      SELECT name FROM projection_tables t WHERE projection = $1 AND to_regclass(quote_ident(name)) IS NOT NULL
        AND NOT EXISTS (SELECT FROM projection_tables WHERE name = t.name AND projection <> $1) ORDER BY 1)",
                                  projection_)) {
    if (std::ranges::find(kept, row.view(0), &Table::name) == kept.end()) names.push_back(row.text(0));
  }
  return names;
}

void Tables::delete_rows(const std::vector<std::string>& except) {
  for (const Row& row : db_.query(R"(SELECT name, shared FROM projection_tables
                                     WHERE projection = $1 AND to_regclass(quote_ident(name)) IS NOT NULL AND name <> ALL ($2))",
                                  projection_, except)) {
    // Unlike TRUNCATE, DELETE holds up no reader.
    db_.script(fmt::format("DELETE FROM {} {}", visible(row.text(0)),
                           row.boolean(1) ? "WHERE projection = " + quote_literal(projection_) : ""));
  }
}

void Tables::while_dropping(const std::vector<std::string>& names, const std::function<void()>& work) {
  const std::vector<std::string> staging = relations_of(describe(own_schema_));
  std::vector<std::string> relations = staging;
  for (const std::string& name : names) relations.push_back(visible(name));
  without_holding_up_readers(db_, relations, [&] {
    // No reader needs the staging tables, so it is better to find them in use now than after the work.
    for (const std::string& relation : staging) db_.script("LOCK TABLE " + relation);
    work();
    drop_schema();
  });
}

// CREATE TABLE LIKE gives keys new names, but the user's ON CONFLICT may refer to a key by its name.
void Tables::keep_constraint_names(const std::string& original, const std::string& copy) {
  for (const Row& rename : db_.query(R"(
      SELECT DISTINCT ON (c.oid) format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', c.conrelid::regclass, c.conname, o.conname)
      FROM pg_constraint c JOIN pg_constraint o ON pg_get_constraintdef(o.oid) = pg_get_constraintdef(c.oid)
      WHERE o.conrelid = $1::regclass AND c.conrelid = $2::regclass AND c.conindid <> 0 AND c.conname <> o.conname)",
                                     original, copy))
    db_.script(rename.text(0));
}

void Tables::create_like(const Table& table) {
  const std::string target = visible(table.name);
  const pg::Result found = db_.query(R"(
      SELECT ' WITH (' || array_to_string(reloptions, ', ') || ')', quote_nullable(obj_description(oid, 'pg_class'))
      FROM pg_class WHERE oid = $1::regclass)",
                                     table.relation);
  db_.script(fmt::format("CREATE TABLE {0} (LIKE {1} INCLUDING ALL){2}; COMMENT ON TABLE {0} IS {3}", target,
                         table.relation, found.front().view(0), found.front().view(1)));
  keep_constraint_names(table.relation, target);
  record_undo_of(target);
}

void Tables::copy_rows(const Table& table) {
  db_.script(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2} ORDER BY {3}", visible(table.name),
                         table.columns, table.relation, table.key));
}

// An old table cannot be dropped while a view reads it, and a view can be redirected only once the new table
// exists. So the old tables, and their indexes with them, make room by moving to another schema.
std::vector<std::string> Tables::replace(const std::vector<std::string>& old,
                                         const std::vector<Table>& fresh) {
  Additions additions;
  for (const Table& table : fresh) {
    if (std::ranges::find(old, table.name) != old.end()) additions.read(db_, visible(table.name), table);
  }
  additions.lock_views(db_);
  const std::string old_schema = own_schema_ + "_old";
  db_.script("CREATE SCHEMA " + old_schema);
  for (const std::string& name : old) {
    const bool has_successor = std::ranges::find(fresh, name, &Table::name) != fresh.end();
    db_.script(has_successor ? fmt::format("ALTER TABLE {} SET SCHEMA {}", visible(name), old_schema)
                             : "DROP TABLE " + visible(name));
  }
  for (const Table& table : fresh) create_like(table);
  additions.redirect_views(db_);
  for (const Table& table : fresh)
    db_.script(fmt::format("DROP TABLE IF EXISTS {}.{}", old_schema, quote_identifier(table.name)));
  db_.script("DROP SCHEMA " + old_schema);
  for (const Table& table : fresh) copy_rows(table);
  return additions.restore(db_);
}

void Tables::publish(const Files& files) {
  const std::vector<Table> tables = describe(own_schema_);
  std::vector<Table> kept;
  std::vector<Table> fresh;
  for (const Table& table : tables) (can_keep(table) ? kept : fresh).push_back(table);
  const std::vector<std::string> old = names_to_drop(kept);
  std::vector<std::string> losses;
  while_dropping(old, [&] {
    // The tables that stay are filled first, since readers of the others wait from `replace` to the commit.
    delete_rows(old);
    for (const Table& table : kept) copy_rows(table);
    losses = replace(old, fresh);
    db_.query("DELETE FROM projection_tables WHERE projection = $1", projection_);
    for (const Table& table : tables) {
      db_.query(fmt::format(R"(INSERT INTO projection_tables
                               VALUES ($1, $2, $3, $4, ARRAY(SELECT {} FROM pg_index WHERE indrelid = $5::regclass)))",
                            index_shape),
                projection_, table.name, table.shape, table.shared, table.relation);
      store::share_with_readers(db_, visible(table.name));
    }
  });
  make_schema(files, false);
  for (const std::string& loss : losses)
    log::warning("the rebuilt projection {} does not keep {}", projection_, loss);
}

void Tables::remove() {
  const std::vector<std::string> old = names_to_drop({});
  while_dropping(old, [&] {
    delete_rows(old);
    for (const std::string& name : old) db_.script("DROP TABLE " + visible(name));
  });
}

void Tables::forbid_truncation() const {
  db_.script(fmt::format(R"(
      CREATE FUNCTION {}.ethidx_refuse_truncate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE feature_not_supported
          USING MESSAGE = 'TRUNCATE is not allowed, since it cannot be undone and holds up readers; use DELETE';
      END $$)",
                         own_schema_));
  for (const Table& table : describe(own_schema_)) {
    db_.script(
        fmt::format("CREATE TRIGGER ethidx_refuse_truncate BEFORE TRUNCATE ON {} EXECUTE FUNCTION "
                    "{}.ethidx_refuse_truncate()",
                    table.relation, own_schema_));
  }
}

}  // namespace ethidx::projection
