#pragma once

#include "ethidx/pg/database.hpp"

namespace ethidx::api {

/// How a request uses the database.
enum class Access {
  reads,
  writes,
  monitors,  ///< It reads, and must be answered even while the indexer holds all the pool's ordinary
             ///< connections.
};

/// Calls `work` with a token that is stopped after that time. Failures of the database are thrown as
/// Problems.
void within_time(std::chrono::seconds time, const std::stop_token& stop,
                 const std::function<void(const std::stop_token&)>& work);

/// Calls `work` in a transaction on a connection from the process's pool, within the API's time limits. It
/// waits out no outage, since a client wants to hear of one: failures of the database are thrown as Problems.
void transact(const pg::Database& database, Access access, const std::stop_token& stop,
              const std::function<void(pg::Connection&)>& work);

}  // namespace ethidx::api
