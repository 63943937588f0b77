#pragma once

#include <deque>
#include <map>
#include <set>

#include "queue_layout.hpp"

namespace ethidx::queue {

/// The consumers and unconfirmed messages of one connection, which are lost with it. It serves one thread.
class BrokerSession {
 public:
  struct Arrival {
    Lane lane = Lane::backfill;
    Incoming message;
  };

  /// Connects, and declares the queues. Throws BrokerError.
  BrokerSession(const BrokerUrl& url, const QueueLayout& layout, const std::stop_token& stop);

  void publish(const Outgoing& message) { unconfirmed_.insert(published_ = connection_.publish(message)); }
  /// Calls it once the broker has confirmed all that was published so far.
  void after_confirmation(std::function<void()> action);
  /// Waits for the confirmations too, so that a task never goes before those that replace it are safe.
  void ack(uint64_t tag);
  void requeue(uint64_t tag) { connection_.requeue(tag); }
  /// Calls `take` with the number of ready messages in all those queues.
  void count(const std::vector<std::string>& queues, std::function<void(size_t)> take);

  /// Starts or stops asking for one message of the lane. Prefetching would keep tasks from idle processes.
  void want(Lane lane, bool is_wanted);
  /// Acts on all that the broker has sent, up to the next message.
  std::optional<Arrival> next_arrival();

  [[nodiscard]] bool is_settled() const { return unconfirmed_.empty(); }
  [[nodiscard]] const std::optional<std::string>& blocked_for() const { return blocked_for_; }
  [[nodiscard]] int socket() const { return connection_.socket(); }
  void close() { connection_.close(); }

 private:
  struct Count {
    size_t unanswered = 0;
    std::function<void(size_t)> take;
    size_t ready = 0;
  };

  void act_on(const Confirmed& confirmed);
  void act_on(const Counted& counted);
  void run_confirmed();

  QueueLayout layout_;
  AmqpConnection connection_;
  uint64_t published_ = 0;
  std::set<uint64_t> unconfirmed_;
  std::deque<std::pair<uint64_t, std::function<void()>>> awaiting_confirmation_;
  std::deque<Count> counts_;
  std::map<Lane, std::string> consumers_;
  uint64_t consumer_count_ = 0;
  std::optional<std::string> blocked_for_;
};

}  // namespace ethidx::queue
