#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "ethidx/model/transport.hpp"

namespace ethidx::queue {

/// Identifies a delivery. The broker's tag is valid only on the connection that received it.
struct DeliveryId {
  uint64_t connection = 0;
  uint64_t tag = 0;

  auto operator<=>(const DeliveryId&) const = default;
};

struct ReceivedTask {
  DeliveryId id;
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
  /// Waits for a task of that lane and chain. Returns nothing if it is stopped first.
  std::optional<ReceivedTask> await(Lane lane, ChainId chain_id, const std::stop_token& stop);
  /// Takes back a task that a consumer has neither finished nor replaced.
  void put_back(ReceivedTask received);
  void note_settled(DeliveryId id);

  void route(ReceivedTask received);
  [[nodiscard]] bool is_wanted(Lane lane) const;
  /// Removes the unclaimed tasks that are due to be returned to the broker by `time`.
  std::vector<DeliveryId> take_unwanted(Instant time);

  [[nodiscard]] std::vector<Task> tasks_in_hand() const;

 private:
  struct Waiter {
    Lane lane;
    ChainId chain_id;
    std::optional<ReceivedTask> received;
  };

  /// A task that no thread was waiting for. It goes back to the broker at `until`.
  struct Unclaimed {
    ReceivedTask received;
    Instant until;
  };

  struct Held {
    Task task;
    Instant remembered_until = Instant::max();
  };

  /// Returns whether a waiter took it.
  bool hand_out(const ReceivedTask& received, bool to_any_chain);
  void keep_unclaimed(ReceivedTask received, bool was_returned_before);
  void release(DeliveryId id);

  std::function<void()> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any served_;
  std::map<ChainId, int> consumers_;
  std::list<Waiter> waiters_;
  std::list<Unclaimed> unclaimed_;
  std::map<DeliveryId, Held> held_;
};

}  // namespace ethidx::queue
