#pragma once

#include "ethidx/pg/database.hpp"

// Dropping a table takes an exclusive lock. While a statement waits for that, as behind a backup, PostgreSQL
// makes every new reader wait behind the statement. So a change of a projection's tables gives up soon, waits
// outside PostgreSQL's queue for the transactions that were in its way, and then starts again.

namespace ethidx::projection {

/// Held to the end of the transaction by whatever makes or drops tables, which projections may share. Take it
/// before the lock on a projection's row.
void lock_tables(pg::Connection& db);

/// Calls `work`, which needs exclusive locks on `relations` and on the views over them. If it has to wait for
/// a lock, it throws an exception that only `TableChanger` catches.
void without_holding_up_readers(pg::Connection& db, const std::vector<std::string>& relations,
                                const std::function<void()>& work);

/// Runs the transactions that make or drop a projection's tables. While one has to wait, the log and
/// `projection_status` say for whom.
class TableChanger {
 public:
  using Change = std::function<void(pg::Connection&)>;

  TableChanger(pg::Session& session, std::string projection)
      : session_(session), projection_(std::move(projection)) {}

  /// Runs `change` in a transaction that holds `lock_tables`. If the tables are in use, it changes nothing,
  /// pauses for a moment and returns false.
  bool try_change(const Change& change);

  /// The same, until it succeeds.
  void change(const Change& change);

  /// Stops waiting for the transactions that were in the way, since the next change may need other locks.
  void end_wait();

 private:
  [[nodiscard]] bool are_holders_running();
  void report_wait();

  pg::Session& session_;
  std::string projection_;
  std::vector<std::string> holders_;  ///< PostgreSQL's virtual ids of the transactions in the way.
  std::string reason_;                ///< It is empty unless a change waits.
  Instant next_report_;
  Instant next_log_line_;
};

}  // namespace ethidx::projection
