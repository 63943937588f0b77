#include "additions.hpp"

#include "ethidx/derive/grants.hpp"
#include "ethidx/pg/locks.hpp"

namespace ethidx::projection {
namespace {

/// Runs the statement. If PostgreSQL refuses it, the transaction goes on, and the reason is returned.
std::optional<std::string> refusal_of(pg::Connection& db, const std::string& statement) {
  db.script("SAVEPOINT addition");
  try {
    db.script(statement + "; RELEASE addition");
    return std::nullopt;
  } catch (const pg::DatabaseError& error) {
    if (error.passing() || error.state() == pg::lock_not_available) throw;
    db.script("ROLLBACK TO addition; RELEASE addition");
    return error.what();
  }
}

UsageError in_the_way(std::string_view thing, std::string_view reason) {
  return UsageError(
      "{} cannot be kept over the new tables: {}; drop it, and create it again after the rebuild", thing,
      reason);
}

void refuse_foreign_keys(pg::Connection& db, const std::string& relation) {
  const pg::Result keys = db.query(R"(
      SELECT format('the foreign key %I of %s', conname, conrelid::regclass)
      FROM pg_constraint WHERE confrelid = $1::regclass AND conrelid <> confrelid)",
                                   relation);
  if (!keys.empty()) throw in_the_way(keys.front().view(0), "a rebuild replaces the rows that it refers to");
}

}  // namespace

void Additions::read(pg::Connection& db, const std::string& relation, const Table& successor) {
  refuse_foreign_keys(db, relation);
  read_views(db, relation);
  read_grants(db, relation);
  read_indexes(db, relation, successor);
  read_comments(db, relation, successor);
  read_row_security(db, relation);
  read_triggers(db, relation);
}

// Replacing a view in place keeps its owner, grants and comments, and the views that are built on it.
void Additions::read_views(pg::Connection& db, const std::string& relation) {
  for (const pg::Row& row : db.query(R"(
      SELECT DISTINCT v.oid, relkind = 'm', v.oid::regclass::text,
             format('CREATE OR REPLACE VIEW %s %s AS %s', v.oid::regclass,
                    'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(v.oid))
      FROM pg_depend JOIN pg_rewrite r ON r.oid = objid JOIN pg_class v ON v.oid = ev_class
      WHERE classid = 'pg_rewrite'::regclass AND refobjid = $1::regclass AND relkind IN ('v', 'm'))",
                                     relation)) {
    const std::string description = "the view " + row.text(2);
    if (row.boolean(1)) throw in_the_way(description, "it is materialized");
    views_[row.integer(0)] = {description, row.text(3)};
  }
}

void Additions::read_grants(pg::Connection& db, const std::string& relation) {
  others_.push_back({"the grants on " + relation, derive::grants_on(db, relation)});
  for (const pg::Row& row : db.query(R"(
      SELECT format('the grant on %s.%I to %s', attrelid::regclass, attname, role),
             format('GRANT %s (%I) ON %s TO %s %s', privilege_type, attname, attrelid::regclass, role,
                    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
      FROM pg_attribute, aclexplode(attacl),
           LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role) AS r
      WHERE attrelid = $1::regclass AND NOT attisdropped)",
                                     relation))
    others_.push_back({row.text(0), row.text(1)});
}

// Where `projection_tables.indexes` is null, an index may be the user's or the old definition's. A unique one
// is then left out, since it could reject rows that the new definition allows.
void Additions::read_indexes(pg::Connection& db, const std::string& relation, const Table& successor) {
  for (const pg::Row& row : db.query(fmt::format(R"(
      WITH own AS (SELECT indexes FROM projection_tables WHERE name = $3 AND indexes IS NOT NULL)
      SELECT pg_get_indexdef(indexrelid), indisunique AND NOT EXISTS (TABLE own),
             format('COMMENT ON INDEX %s IS %L', indexrelid::regclass, obj_description(indexrelid, 'pg_class'))
      FROM pg_index WHERE indrelid = $1::regclass AND indisvalid AND NOT indisprimary
        AND {0} NOT IN (SELECT unnest(indexes) FROM own
                        UNION SELECT {0} FROM pg_index WHERE indrelid = $2::regclass)
      ORDER BY 1)",
                                                 index_shape),
                                     relation, successor.relation, successor.name)) {
    const std::string description = fmt::format("the index `{}`", row.view(0));
    if (row.boolean(1)) {
      losses_.push_back(
          fmt::format("{}: it is unique, and may have come from the old {}", description, tables_file));
    } else {
      others_.push_back({description, fmt::format("{}; {}", row.view(0), row.view(2))});
    }
  }
}

// A comment in the new tables.sql takes the place of an older one.
void Additions::read_comments(pg::Connection& db, const std::string& relation, const Table& successor) {
  for (const pg::Row& row : db.query(R"(
      SELECT target, format('COMMENT ON %s %s IS %L', CASE objsubid WHEN 0 THEN 'TABLE' ELSE 'COLUMN' END, target,
                            description)
      FROM pg_description LEFT JOIN pg_attribute old ON (attrelid, attnum) = (objoid, objsubid),
           LATERAL concat_ws('.', objoid::regclass, quote_ident(attname)) AS target
      WHERE classoid = 'pg_class'::regclass AND objoid = $1::regclass
        AND CASE objsubid WHEN 0 THEN obj_description($2::regclass, 'pg_class')
                          ELSE (SELECT col_description(attrelid, attnum) FROM pg_attribute
                                WHERE attrelid = $2::regclass AND attname = old.attname) END IS NULL)",
                                     relation, successor.relation))
    others_.push_back({"the comment on " + row.text(0), row.text(1)});
}

// The grants are kept, so without row security their holders would see every row. The policies are kept all
// or none, since the loss of a restrictive one would also show more.
void Additions::read_row_security(pg::Connection& db, const std::string& relation) {
  for (const pg::Row& row : db.query(R"(
      SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY %s;', oid::regclass,
                    CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END)
      FROM pg_class WHERE oid = $1::regclass AND relrowsecurity)",
                                     relation))
    row_security_ += row.text(0);
  for (const pg::Row& row : db.query(R"(
      SELECT format('any policy on %s, so row security hides all its rows', c.oid::regclass),
             string_agg(format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', policyname, c.oid::regclass, permissive, cmd,
                               (SELECT string_agg(quote_ident(role), ', ') FROM unnest(roles) AS role),
                               'USING (' || qual || ')', 'WITH CHECK (' || with_check || ')'), '; ')
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      JOIN pg_policies ON (schemaname, tablename) = (nspname, relname)
      WHERE c.oid = $1::regclass GROUP BY c.oid)",
                                     relation))
    others_.push_back({row.text(0), row.text(1)});
}

void Additions::read_triggers(pg::Connection& db, const std::string& relation) {
  for (const pg::Row& row : db.query(R"(
      SELECT format('the trigger %I on %s', tgname, tgrelid::regclass) FROM pg_trigger
      WHERE tgrelid = $1::regclass AND NOT tgisinternal AND tgname <> 'ethidx_undo')",
                                     relation))
    losses_.push_back(row.text(0) + ": triggers are not carried over");
}

// LOCK TABLE on a view would also lock all the tables that it reads, such as `events`. Replacing it with its
// own definition locks the view alone.
void Additions::lock_views(pg::Connection& db) const {
  redirect_views(db);
}

void Additions::redirect_views(pg::Connection& db) const {
  for (const auto& [oid, view] : views_) {
    if (const auto refusal = refusal_of(db, view.statement)) throw in_the_way(view.description, *refusal);
  }
}

std::vector<std::string> Additions::restore(pg::Connection& db) const {
  if (!row_security_.empty()) db.script(row_security_);
  std::vector<std::string> losses = losses_;
  for (const auto& [description, statement] : others_) {
    if (const auto refusal = refusal_of(db, statement))
      losses.push_back(fmt::format("{}: {}", description, *refusal));
  }
  return losses;
}

}  // namespace ethidx::projection
