#pragma once

#include "ethidx/pg/connection.hpp"

namespace ethidx::derive {

/// The statements that give a successor of `relation` the same grants.
inline std::string grants_on(pg::Connection& db, const std::string& relation) {
  const pg::Result grants = db.query(R"(
      SELECT string_agg(format('GRANT %s ON %s TO %s %s;', privilege_type, $1::text,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                               CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '')
      FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1))",
                                     relation);
  return grants.front().text(0);
}

}  // namespace ethidx::derive
