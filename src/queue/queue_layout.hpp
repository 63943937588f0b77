#pragma once

#include "amqp_connection.hpp"
#include "ethidx/model/transport.hpp"

namespace ethidx::queue {

/// The queues under one prefix, and the way to each.
class QueueLayout {
 public:
  explicit QueueLayout(std::string prefix) : prefix_(std::move(prefix)) {}

  void declare(AmqpConnection& connection) const;

  [[nodiscard]] std::string queue_of(Lane lane) const {
    return prefix_ + (lane == Lane::head ? ".head" : ".tasks");
  }
  [[nodiscard]] std::string dead_queue() const { return prefix_ + ".dead"; }
  [[nodiscard]] std::vector<std::string> retry_queues() const;

  /// `delay` is rounded up to that of a retry queue, or down to the longest.
  [[nodiscard]] Outgoing to_lane(Lane lane, std::string body, Duration delay = {}) const;
  [[nodiscard]] Outgoing to_dead(std::string body, std::string_view reason) const;

 private:
  [[nodiscard]] std::string retry_queue(std::chrono::milliseconds delay) const;

  std::string prefix_;
};

}  // namespace ethidx::queue
