#pragma once

#include <functional>

#include "ethidx/base/time.hpp"
#include "ethidx/store/connection.hpp"

namespace ethidx::store {

/// Where ethidx's tables are.
struct Database {
  std::string location;  ///< A libpq URL or string. A secret.
  std::string schema = "public";
  std::function<void()> revive;  ///< Starts the server again, if it is ours.
};

/// A connection that is made again when it is lost. It serves one thread at a time.
class Session {
 public:
  explicit Session(Database database, std::stop_token stop = {})
      : database_(std::move(database)), stop_(std::move(stop)) {}

  /// Connects now, so that a wrong address or an unfit server is one clear error and not a wait.
  void open();

  /// Calls `work` with a connection, and again after an outage or a deadlock, so it must bear repeating.
  template <class Work>
  auto run(Work&& work) {
    for (Outage outage;;) {
      try {
        return work(connection());
      } catch (const DatabaseError& error) {
        connection_.reset();
        wait_out(error, outage);
      } catch (...) {
        connection_.reset();
        throw;
      }
    }
  }

  /// As `run`, in one transaction. If `work` throws, the connection is dropped, which rolls it back.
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

  /// Changes whenever the connection is made again, which loses the locks that it held.
  [[nodiscard]] int generation() const { return generation_; }
  [[nodiscard]] const Database& database() const { return database_; }

 private:
  struct Outage {
    Instant began;
    Instant failed_at;
    int tries = 0;
  };

  Connection& connection();
  void wait_out(const DatabaseError& error, Outage& outage);

  Database database_;
  std::stop_token stop_;
  std::optional<Connection> connection_;
  int generation_ = 0;
};

}  // namespace ethidx::store
