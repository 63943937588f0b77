#pragma once

#include <deque>

#include "control_connection.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

/// All of a process's connections to one database. They are opened when needed, and closed when they have
/// been idle for a while. Any thread may use it.
class ConnectionPool {
 public:
  ConnectionPool(std::string location, std::string schema)
      : location_(std::move(location)), schema_(std::move(schema)) {}

  /// Takes its size from the number of connections that the server still has room for.
  void fit_server(Connection& db);

  /// Waits until the pool has room for that use. Throws DatabaseError or Cancelled.
  std::unique_ptr<Connection> take(Use use, const std::stop_token& stop);
  /// Null stands for one that was closed.
  void give_back(std::unique_ptr<Connection> connection, Use use);
  /// For when one connection shows that the server has gone, or is no longer the primary.
  void close_idle();

  struct Trouble {
    std::string message;
    Instant seen_at = Instant::min();
  };
  Guarded<Trouble> trouble;

  /// It is opened on the first call.
  ControlConnection& control();

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    Instant since;
  };

  static constexpr int least_size = 6;

  [[nodiscard]] bool has_room_for(Use use) const;
  [[nodiscard]] std::unique_ptr<Connection> connect(const std::stop_token& stop) const;

  std::string location_;
  std::string schema_;
  std::mutex mutex_;
  std::condition_variable_any returned_;
  int size_ = least_size;
  int in_use_ = 0;
  int in_bulk_use_ = 0;
  std::deque<Idle> idle_;  ///< The most recently used is last.
  std::once_flag control_opened_;
  std::unique_ptr<ControlConnection> control_;
};

}  // namespace ethidx::pg
