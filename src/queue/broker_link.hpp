#pragma once

#include <thread>

#include "broker_session.hpp"
#include "delivery_router.hpp"
#include "ethidx/base/guarded.hpp"
#include "ethidx/queue/rabbitmq.hpp"

namespace ethidx::queue {

/// Keeps a session open on a thread of its own, so that heartbeats go out however long a task takes, and
/// opens another when it is lost. Any thread may use it.
class BrokerLink {
 public:
  using Command = std::function<void(BrokerSession&)>;

  BrokerLink(const BrokerSettings& settings, std::string database, std::unique_ptr<BrokerSession> first);

  /// Commands run in order, on the link's thread. One is dropped if there is no connection, or it is lost
  /// first.
  void post(Command command);
  /// The same, but only on the connection that received the delivery. If that is lost, the broker delivers
  /// the task again.
  void post_for(DeliveryId id, Command command);

  [[nodiscard]] std::optional<std::string> trouble() const { return trouble_.copy(); }
  [[nodiscard]] const QueueLayout& layout() const { return layout_; }
  [[nodiscard]] const std::string& database() const { return database_; }
  DeliveryRouter& router() { return router_; }

 private:
  /// Ends a wait for the socket from another thread.
  class Wakeup {
   public:
    Wakeup();
    ~Wakeup();
    Wakeup(const Wakeup&) = delete;
    Wakeup& operator=(const Wakeup&) = delete;

    void notify() const;
    void wait_with(int socket) const;

   private:
    int descriptor_;
  };

  struct CommandQueue {
    bool is_open = true;
    std::vector<Command> commands;
  };

  void keep(std::unique_ptr<BrokerSession> session, const std::stop_token& stop);
  void serve(BrokerSession& session, const std::stop_token& stop);
  void take_in(BrokerSession& session, const BrokerSession::Arrival& arrival);
  void report(std::optional<std::string> trouble);

  BrokerUrl url_;
  QueueLayout layout_;
  std::string database_;
  Wakeup wakeup_;
  DeliveryRouter router_{[this] { wakeup_.notify(); }};
  Guarded<CommandQueue> pending_;
  Guarded<std::optional<std::string>> trouble_;
  Instant next_warning_;
  uint64_t connection_ = 0;
  std::jthread thread_;
};

}  // namespace ethidx::queue
