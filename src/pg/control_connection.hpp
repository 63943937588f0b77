#pragma once

#include <deque>
#include <future>
#include <list>
#include <map>

#include "ethidx/base/guarded.hpp"
#include "ethidx/base/notifier.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::pg {

struct LockRequest {
  std::string name;
  bool is_shared = false;
  std::atomic<bool> is_held = false;
  std::promise<void> answered;
};

/// The one connection that a process keeps for good. It holds the session locks and listens for
/// notifications. Only its own thread uses it, so that a caller who is cancelled cannot break it for the
/// others. Any thread may call it.
class ControlConnection {
 public:
  using Connect = std::function<std::unique_ptr<Connection>(const std::stop_token&)>;

  ControlConnection(Connect connect, std::string schema);
  ~ControlConnection();
  ControlConnection(const ControlConnection&) = delete;
  ControlConnection& operator=(const ControlConnection&) = delete;

  /// Tries the lock once, and holds it until the result is destroyed. Throws DatabaseError or Cancelled.
  std::shared_ptr<LockRequest> lock(std::string name, bool is_shared, const std::stop_token& stop);

  /// Whether the server has answered so lately that it cannot have ended the connection for being idle.
  [[nodiscard]] bool is_alive() const;

  /// Grows with each notification on a topic, "TABLE" or "TABLE KEY", and whenever some may have been missed.
  [[nodiscard]] uint64_t notification_count(const std::vector<std::string>& topics) const;

  /// The newest payloads of the channel `ethidx`, which is the one for users.
  struct Announced {
    uint64_t count = 0;  ///< Of all that have come. It skips a number where some may have been missed.
    std::deque<std::string> newest;
  };
  Guarded<Announced> announced;
  Notifier announcement;

  Notifier news;

 private:
  /// A request, which is released once its caller has dropped it.
  struct Entry {
    std::shared_ptr<LockRequest> request;
    std::weak_ptr<LockRequest> caller;
  };

  void work(const std::stop_token& stop);
  void serve(Connection& db, const std::stop_token& stop);
  void update_locks(Connection& db);
  void count_notifications(Connection& db);
  void lose_locks(const std::exception_ptr& failure);
  void wake() const;
  void sleep(int socket, Duration patience) const;

  Connect connect_;
  std::string schema_;
  int wakeup_;  ///< An eventfd.
  Guarded<std::list<Entry>> waiting_;
  std::list<Entry> held_;
  std::atomic<Instant> answered_at_ = Instant::min();
  std::atomic<uint64_t> connections_made_ = 0;
  Guarded<std::map<std::string, uint64_t>> counts_;
  std::jthread thread_;
};

}  // namespace ethidx::pg
