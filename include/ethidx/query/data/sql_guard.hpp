// Checks SQL from people who are not trusted, with PostgreSQL's own parser. There is no I/O here.
#pragma once

#include <set>
#include <string>

#include "ethidx/base/errors.hpp"

namespace ethidx::query {

/// A query is wrong, or is not allowed.
class BadQuery : public UsageError {
 public:
  /// `offset` is in bytes. If there is one, the message ends with its line.
  BadQuery(const std::string& cause, std::string_view sql, int64_t offset = -1);
};

struct CheckedQuery {
  std::string statement;  ///< Up to its semicolon.
  /// The names after a dot. If `a` has no such column, PostgreSQL reads `a.f` as the call `f(a)`, so the
  /// caller must see that none of them is a function with an effect.
  std::set<std::string> possible_calls;
};

/// Throws BadQuery unless it is one SELECT that calls only allowed functions and reads no system table.
/// `schema` has ethidx's own functions.
CheckedQuery check_query(const std::string& sql, std::string_view schema);

}  // namespace ethidx::query
