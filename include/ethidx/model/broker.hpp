#pragma once

#include "ethidx/model/transport.hpp"

namespace ethidx {

/// A process's connection to the queues that it shares with others. It outlasts outages: what was unsettled
/// is then delivered again. Any thread may use it.
class Broker {
 public:
  virtual ~Broker() = default;

  /// Its consumers get that chain's tasks, and those of chains that no consumer of this process takes.
  /// `capacity` bounds the ready tasks of each lane, whatever their chain.
  virtual std::unique_ptr<Transport> transport_for(ChainId chain_id, size_t capacity) = 0;

  /// Those that this process holds, or held a moment ago.
  [[nodiscard]] virtual std::vector<Task> tasks_in_hand() const = 0;
  /// Why no task can move for now, if none can.
  [[nodiscard]] virtual std::optional<std::string> trouble() const = 0;
};

}  // namespace ethidx
