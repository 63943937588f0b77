#pragma once

#include <functional>

#include "ethidx/base/time.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// Calls `read` in a transaction in which every query sees the same commits, and times are in UTC. If a lock
/// keeps it from a table for some seconds, it throws an Error that names the holder.
void read_snapshot(pg::Connection& db, const std::function<void()>& read);

/// Begins the transaction of one request to the API: a snapshot, unless it `writes`. Each statement may take
/// `statement_time`. Its settings end with it, so the connection can go back to the pool.
void begin_request(pg::Connection& db, bool writes, std::chrono::seconds statement_time);

void commit(pg::Connection& db);

}  // namespace ethidx::query
