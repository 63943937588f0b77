// Runs SQL from people who are not trusted.
#pragma once

#include <deque>

#include "ethidx/base/guarded.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/query/data/relations.hpp"

namespace ethidx::query {

constexpr std::chrono::seconds longest_user_query{10};

struct SqlResult {
  std::vector<Column> columns;
  std::string rows;  ///< A JSON array of arrays.
  bool is_truncated = false;
};

/// The login is not one that such SQL may run under.
class UnfitLogin : public Error {
 public:
  using Error::Error;
};

/// Any thread may use it.
class UserSql {
 public:
  struct Login {
    std::string location;  ///< As in `pg::Database`.
    /// If set, it is called before a connection's first use and gets the id of its server process.
    std::function<void(int64_t)> restrain;
  };

  UserSql(const Login& login, const std::string& schema)
      : database_(login.location, schema), restrain_(login.restrain) {}

  /// Throws BadQuery, UnfitLogin, Cancelled, or DatabaseError if the query is not at fault.
  SqlResult run(const std::string& sql, const std::vector<pg::Argument>& arguments,
                const std::stop_token& stop);

 private:
  void admit(pg::Connection& db);

  pg::Database database_;
  std::function<void(int64_t)> restrain_;
  Guarded<std::deque<int64_t>> admitted_;  ///< The serials of the newest connections.
};

}  // namespace ethidx::query
