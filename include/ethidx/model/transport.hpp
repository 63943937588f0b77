#pragma once

#include <memory>

#include "ethidx/base/time.hpp"
#include "ethidx/model/task.hpp"

namespace ethidx {

/// A task in a consumer's hands. Settle it once, from any thread; one that is dropped is delivered again.
class Delivery {
 public:
  virtual ~Delivery() = default;

  [[nodiscard]] virtual const Task& task() const = 0;
  /// True if a consumer may have seen it before.
  [[nodiscard]] virtual bool redelivered() const = 0;

  /// Keeps the first `count` blocks and queues the rest as a task of its own.
  virtual void keep_first(int64_t count) = 0;

  virtual void ack() = 0;
  /// Queues `tasks` in this one's place after `delay`. They never wait for room, so that no worker can block.
  virtual void retry(std::vector<Task> tasks, Duration delay) = 0;
  /// Notes one more failed attempt, for the record of its death.
  virtual void count_attempt() = 0;
  /// Moves it to the dead tasks.
  virtual void dead_letter(std::string reason) = 0;
};

class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Waits until there is a task and fewer than the prefetch count are unsettled. Null if stopped.
  virtual std::unique_ptr<Delivery> receive(const std::stop_token& stop) = 0;
};

/// Each has a queue and consumers of its own, so the head never waits behind a backfill.
enum class Lane { head, backfill };

class Transport {
 public:
  virtual ~Transport() = default;

  /// Waits while the lane is full. False if stopped.
  virtual bool publish(Task task, Lane lane, const std::stop_token& stop) = 0;
  /// Whether `publish` would return at once.
  [[nodiscard]] virtual bool has_room(Lane lane) const = 0;

  virtual std::unique_ptr<Consumer> consume(Lane lane, int prefetch) = 0;

  /// Those that have died since the last call.
  virtual std::vector<DeadTask> take_dead() = 0;
  /// True if no task is ready, delayed or unsettled.
  [[nodiscard]] virtual bool drained() const = 0;
};

}  // namespace ethidx
