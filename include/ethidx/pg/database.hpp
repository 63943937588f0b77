#pragma once

#include <functional>

#include "ethidx/base/time.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::pg {

class ConnectionPool;

/// Where ethidx's tables are. Copies share one pool of connections.
struct Database {
  Database(std::string at, std::string in_schema, std::function<void()> start_server = {});

  /// The error that this process is waiting out, such as a full disk, if there is one.
  [[nodiscard]] std::optional<std::string> trouble() const;

  std::string location;  ///< A libpq URL or string. A secret.
  std::string schema;
  std::function<void()> revive;  ///< Starts the server again, if it is ours.
  std::shared_ptr<ConnectionPool> pool;
};

/// What a connection is taken for, which decides how much of the pool it may fill.
enum class Use {
  bulk,    ///< Work that may take long, such as a backfill's COPY or an index build. It gets two thirds at
           ///< most.
  brief,   ///< Everything else.
  urgent,  ///< Reports of what is wrong, which must get through when all other connections wait for a lock.
};

/// Runs work on the pool's connections, and waits out outages. It serves one thread at a time.
///
/// Each call may get another connection, so work must leave no setting, lock or temporary table on it that
/// matters. See `pin` for work that has to, and SessionLock for locks.
class Session {
 public:
  explicit Session(Database database, std::stop_token stop = {}, Use use = Use::brief)
      : database_(std::move(database)), stop_(std::move(stop)), use_(use) {}

  /// Connects now, so that a wrong address or an unfit server is one clear error and not a wait. It also
  /// sizes the pool.
  void open();

  /// Calls `work` with a connection, and again after an outage or a deadlock, so it must bear repeating.
  template <class Work>
  auto run(Work&& work) {
    for (Outage outage;;) {
      try {
        return run_once(work);
      } catch (const DatabaseError& error) {
        wait_out(error, outage);
      }
    }
  }

  /// The same, but any failure is thrown at once. If `work` throws, its connection is closed.
  template <class Work>
  auto run_once(Work&& work) {
    const Call call(*this);
    return work(*connection_);
  }

  /// As `run`, in one transaction, which is rolled back if `work` throws.
  template <class Work>
  auto transaction(Work&& work) {
    return run([&](Connection& db) {
      db.script("BEGIN");
      if constexpr (std::is_void_v<decltype(work(db))>) {
        work(db);
        db.script("COMMIT");
      } else {
        auto result = work(db);
        db.script("COMMIT");
        return result;
      }
    });
  }

  /// From now on it keeps its connection between calls, unless that fails: `Connection::serial` tells. Since
  /// the connection may have state, it is closed when the session is destroyed.
  void pin() { is_pinned_ = true; }
  /// Gives the connection back to the pool. The caller must have undone whatever would harm its next user.
  void unpin();

  [[nodiscard]] const Database& database() const { return database_; }
  [[nodiscard]] const std::stop_token& stop_token() const { return stop_; }

 private:
  struct Outage {
    Instant began;
    Instant failed_at;
    int tries = 0;
  };

  /// Frees a connection's place in the pool.
  struct Release {
    void operator()(Connection* connection) const;

    std::shared_ptr<ConnectionPool> pool;
    Use use;
  };

  /// Gives the session a connection for as long as it exists.
  class Call {
   public:
    explicit Call(Session& session);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

   private:
    Session& session_;
    int exceptions_before_ = std::uncaught_exceptions();
  };

  void give_back();
  void wait_out(const DatabaseError& error, Outage& outage);

  Database database_;
  std::stop_token stop_;
  Use use_;
  bool is_pinned_ = false;
  int calls_under_way_ = 0;
  std::unique_ptr<Connection, Release> connection_{nullptr, {}};
};

}  // namespace ethidx::pg
