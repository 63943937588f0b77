#include "ethidx/store/catalog/readers.hpp"

#include "ethidx/pg/locks.hpp"

namespace ethidx::store {
namespace {

constexpr int most_reader_connections = 20;

void create_role(pg::Connection& db, const std::string& name) {
  const pg::Result own =
      db.query("SELECT rolsuper, rolcreaterole FROM pg_roles WHERE rolname = current_user");
  if (!own.front().boolean(0) && !own.front().boolean(1)) {
    throw UsageError(
        "this login may not create roles; have an administrator run `CREATE ROLE {} LOGIN PASSWORD '...'`, "
        "and "
        "then run this command again",
        name);
  }
  const std::string role = pg::quote_identifier(name);
  db.script(fmt::format(R"(CREATE ROLE {0} LOGIN CONNECTION LIMIT {1};
                           ALTER ROLE {0} SET default_transaction_read_only = on;
                           ALTER ROLE {0} SET idle_in_transaction_session_timeout = '1min')",
                        role, most_reader_connections));
  if (own.front().boolean(0)) db.script(fmt::format("ALTER ROLE {} SET temp_file_limit = '1GB'", role));
}

}  // namespace

std::optional<std::string> add_reader(pg::Connection& db, const std::string& name, ReaderLogin login) {
  // A view or a table that is being made would miss this reader, and be missed here.
  pg::lock_named(db, "projections");
  pg::lock_named(db, "views");
  const bool is_new = db.query("SELECT FROM pg_roles WHERE rolname = $1", name).empty();
  if (is_new) create_role(db, name);
  if (const auto excess = excess_rights(db, name))
    throw UsageError("the role {} {}, so it cannot be a reader; {}", name, *excess,
                     is_new ? "revoke that from PUBLIC" : "choose another name");
  const pg::Result stored = db.query(R"(
      INSERT INTO readers AS old VALUES ($1, $2)
      ON CONFLICT (name) DO UPDATE SET has_password = old.has_password OR $2 RETURNING has_password)",
                                     name, is_new && login == ReaderLogin::by_password);
  db.query("SELECT share_with_readers(s) FROM served_relations s");
  if (!stored.front().boolean(0) || login == ReaderLogin::by_socket) return std::nullopt;

  std::string password = db.query("SELECT replace(gen_random_uuid()::text, '-', '')").front().text(0);
  db.script(fmt::format("ALTER ROLE {} PASSWORD {}", pg::quote_identifier(name),
                        pg::quote_literal(db.password_verifier(name, password))));
  return password;
}

void restrict_other_roles(pg::Connection& db) {
  pg::lock_named(db, "other roles");
  const pg::Result statements = db.query(R"(
      SELECT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', oid::regprocedure) FROM pg_proc
      WHERE proname ~ '^(pg_(try_)?advisory_|lo_(creat|from_bytea)|pg_logical_emit_message)'
        AND has_function_privilege('public', oid, 'EXECUTE')
      UNION ALL SELECT format('REVOKE TEMPORARY ON DATABASE %I FROM PUBLIC', current_database())
      WHERE has_database_privilege('public', current_database(), 'TEMPORARY')
      UNION ALL SELECT 'REVOKE CREATE ON SCHEMA public FROM PUBLIC' FROM pg_namespace
      WHERE nspname = 'public' AND has_schema_privilege('public', oid, 'CREATE'))");
  for (const pg::Row& statement : statements) db.script(statement.text(0));
}

void share_with_readers(pg::Connection& db, const std::string& relation) {
  db.query(R"(SELECT share_with_readers(s) FROM served_relations s
              WHERE EXISTS (SELECT FROM readers) AND name = (SELECT relname FROM pg_class WHERE oid = $1::regclass)
                AND relation = $1::regclass)",
           relation);
}

std::optional<std::string> excess_rights(pg::Connection& db, const std::string& role) {
  return db
      .query(R"(
      SELECT CASE WHEN rolsuper THEN 'is a superuser'
                  WHEN rolcreaterole OR rolreplication THEN 'can create roles or replicate'
                  ELSE coalesce(
                    (SELECT 'can read ' || min(name) FROM unnest('{rpc_secrets, rpcs, failures, dead_tasks}'::text[]) AS name
                     WHERE has_any_column_privilege(r.oid, to_regclass(name), 'SELECT')),
                    (SELECT 'is a member of ' || min(roleid::regrole::text) FROM pg_auth_members WHERE member = r.oid)) END
      FROM pg_roles r WHERE rolname = $1)",
             role)
      .front()
      .optional_text(0);
}

}  // namespace ethidx::store
