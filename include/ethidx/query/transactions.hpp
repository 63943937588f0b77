#pragma once

#include "ethidx/base/time.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// Begins a read-only transaction in which every query sees the same commits, and times are in UTC.
void begin_snapshot(pg::Connection& db);

/// Begins the transaction of one request to the API: a snapshot, unless it `writes`. Each statement may take
/// `statement_time`. Its settings end with it, so the connection can go back to the pool.
void begin_request(pg::Connection& db, bool writes, std::chrono::seconds statement_time);

void commit(pg::Connection& db);

}  // namespace ethidx::query
