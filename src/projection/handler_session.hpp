#pragma once

#include "ethidx/pg/database.hpp"
#include "readers/event_reader.hpp"

namespace ethidx::projection {

/// Runs a projection's batches on a connection of the pool that has its handlers as temporary functions.
///
/// Making those takes some milliseconds and writes to PostgreSQL's catalog, so it is worth keeping the
/// connection for the next block. But a process may have more projections than its pool has connections. So
/// only a few keep theirs at any time, and only while they are in use; the others give it back after each
/// batch.
class HandlerSession {
 public:
  /// The reader must outlive this.
  HandlerSession(const pg::Database& database, const EventReader& reader, const std::stop_token& stop)
      : session_(database, stop, pg::Use::bulk), reader_(reader) {}
  ~HandlerSession();
  HandlerSession(const HandlerSession&) = delete;
  HandlerSession& operator=(const HandlerSession&) = delete;

  /// Calls `work` in a transaction, and again after an outage.
  void transaction(const std::function<void(pg::Connection&)>& work);

  /// Gives the connection back, unless it may be kept for now. Call it after each batch, and often while
  /// idle.
  void release_if_due();

 private:
  void install(pg::Connection& db);

  pg::Session session_;
  const EventReader& reader_;
  int64_t installed_in_ = 0;  ///< The serial of the connection that it has, or 0.
  bool may_keep_ = false;
  Instant used_at_;
  std::string pool_settings_;  ///< A query that sets what the pool had set on the connection.
};

}  // namespace ethidx::projection
