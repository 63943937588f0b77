#pragma once

#include "ethidx/base/guarded.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::api {

/// Database connections for requests: made when first needed, and never more than are in use at once. Unlike
/// a Session it waits out no outage, since a client wants to hear of one.
class Connections {
 public:
  Connections(pg::Database database, std::stop_token stop)
      : database_(std::move(database)), stop_(std::move(stop)) {}

  /// Calls `work` in a transaction, within the time limits. Failures of the database are thrown as Problems.
  void transact(bool writes, const std::function<void(pg::Connection&)>& work);

 private:
  struct Link {
    std::stop_source abandon;
    std::optional<pg::Connection> db;
  };

  void begin(Link& link, bool writes) const;

  pg::Database database_;
  std::stop_token stop_;
  Guarded<std::vector<Link>> idle_;
};

}  // namespace ethidx::api
