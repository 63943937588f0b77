#pragma once

#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

/// The SQLSTATE of a statement that has passed its `lock_timeout`.
constexpr std::string_view lock_not_available = "55P03";

struct LockRequest;

/// SQL for the key of the advisory lock named by the text expression `name`. It differs between schemas.
std::string advisory_key(std::string_view name);

/// SQL that is true while any session holds that lock. Trying the lock would tell as much, but might keep its
/// owner from taking it again.
std::string is_lock_held(std::string_view name);

/// Waits for the lock of that name, and holds it to the end of the transaction.
void lock_named(Connection& db, std::string_view name);

/// Takes the tables' exclusive locks for the transaction, unless someone is using one. A statement that
/// waited for such a lock, as behind a backup, would make every later reader wait too.
bool try_to_lock_tables(Connection& db, const std::vector<std::string>& tables);

/// An advisory lock that outlasts transactions. It is held on the process's control connection, so it costs
/// no connection of its own. PostgreSQL frees it when the process ends, or has been frozen for 15 seconds. It
/// serves one thread at a time.
class SessionLock {
 public:
  enum class Mode { exclusive, shared };

  SessionLock(Database database, std::string name, Mode mode = Mode::exclusive)
      : database_(std::move(database)), name_(std::move(name)), mode_(mode) {}

  /// Returns whether it is held, after trying to take it if it was not. It never waits for another holder.
  /// It throws DatabaseError in an outage, so call it within `Session::run`, which waits that out.
  bool try_hold(const std::stop_token& stop);

  /// False once the control connection has been lost. It asks the server nothing.
  [[nodiscard]] bool is_held() const;

 private:
  Database database_;
  std::string name_;
  Mode mode_;
  std::shared_ptr<LockRequest> request_;  ///< The lock is released when this is destroyed.
};

}  // namespace ethidx::pg
