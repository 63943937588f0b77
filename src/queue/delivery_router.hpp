#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "ethidx/model/transport.hpp"

namespace ethidx::queue {

/// Names a delivery. A tag means nothing on another connection.
struct Receipt {
  uint64_t connection = 0;
  uint64_t tag = 0;

  auto operator<=>(const Receipt&) const = default;
};

struct ReceivedTask {
  Receipt receipt;
  Lane lane = Lane::backfill;
  bool redelivered = false;
  Task task;
};

/// Hands the tasks that arrive to the threads that wait for them. All chains share the queues, so a task may
/// find none: it then goes back to the broker, for another process. Any thread may use it.
class DeliveryRouter {
 public:
  /// `on_change` is called when `is_wanted` or `take_unwanted` may have another answer.
  explicit DeliveryRouter(std::function<void()> on_change) : on_change_(std::move(on_change)) {}

  void count_consumer(ChainId chain_id, int step);
  /// Nothing if stopped.
  std::optional<ReceivedTask> await(Lane lane, ChainId chain_id, const std::stop_token& stop);
  /// For one that a consumer has dropped.
  void put_back(ReceivedTask received);
  void note_settled(Receipt receipt);

  void route(ReceivedTask received);
  [[nodiscard]] bool is_wanted(Lane lane) const;
  /// Those that should go back by `time`.
  std::vector<Receipt> take_unwanted(Instant time);

  [[nodiscard]] std::vector<Task> tasks_in_hand() const;

 private:
  struct Waiter {
    Lane lane;
    ChainId chain_id;
    std::optional<ReceivedTask> received;
  };

  struct Resting {
    ReceivedTask received;
    Instant until;
  };

  struct Held {
    Task task;
    Instant remembered_until = Instant::max();
  };

  /// Returns whether a waiter took it.
  bool hand_out(const ReceivedTask& received, bool to_any_chain);
  void rest(ReceivedTask received, bool has_been_back);
  void release(Receipt receipt);

  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any served_;
  std::map<ChainId, int> consumers_;
  std::list<Waiter> waiters_;
  std::list<Resting> resting_;
  std::map<Receipt, Held> held_;
};

}  // namespace ethidx::queue
