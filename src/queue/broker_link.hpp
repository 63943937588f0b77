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
  using Errand = std::function<void(BrokerSession&)>;

  BrokerLink(const BrokerSettings& settings, std::string database, std::unique_ptr<BrokerSession> first);

  /// The errands run in order. One is destroyed unrun if there is no connection, or it is lost first.
  void post(Errand errand);
  /// The same, on the connection that made the delivery. Without that, the broker delivers it again.
  void post_for(Receipt receipt, Errand errand);

  [[nodiscard]] std::optional<std::string> trouble() const { return trouble_.copy(); }
  [[nodiscard]] const QueueLayout& layout() const { return layout_; }
  [[nodiscard]] const std::string& database() const { return database_; }
  DeliveryRouter& router() { return router_; }

 private:
  /// Ends a wait for the socket from another thread.
  class Alarm {
   public:
    Alarm();
    ~Alarm();
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

    void notify() const;
    void wait_with(int socket) const;

   private:
    int descriptor_;
  };

  struct Mailbox {
    bool is_open = true;
    std::vector<Errand> errands;
  };

  void keep(std::unique_ptr<BrokerSession> session, const std::stop_token& stop);
  void serve(BrokerSession& session, const std::stop_token& stop);
  void take_in(BrokerSession& session, const BrokerSession::Arrival& arrival);
  void report(std::optional<std::string> trouble);

  BrokerUrl url_;
  QueueLayout layout_;
  std::string database_;
  Alarm alarm_;
  DeliveryRouter router_{[this] { alarm_.notify(); }};
  Guarded<Mailbox> mailbox_;
  Guarded<std::optional<std::string>> trouble_;
  Instant next_warning_;
  uint64_t connection_ = 0;
  std::jthread thread_;
};

}  // namespace ethidx::queue
