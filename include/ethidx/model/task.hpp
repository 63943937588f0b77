#pragma once

#include <string>
#include <vector>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/task_code.hpp"
#include "ethidx/model/verification.hpp"

namespace ethidx {

struct Task {
  TaskCode code = TaskCode::events;
  ChainId chain_id = 0;
  std::string stream;
  BlockRange blocks;
  int attempts = 0;                   ///< Those that failed.
  std::vector<RpcId> failed_on;       ///< Other endpoints are preferred to these.
  std::optional<LevelBounds> levels;  ///< For a worker in another process, which does not know the job.
  bool is_foreign = false;            ///< Another program published it, so no planner will do so again.

  /// Further streams that get their rows from the same fetch, in the same commit.
  std::vector<std::string> other_streams;
  /// The scheduler's number for the task that this one is, or is a part of. It is not sent to a broker.
  uint64_t ticket = 0;

  [[nodiscard]] std::vector<std::string> streams() const {
    std::vector<std::string> names{stream};
    names.insert(names.end(), other_streams.begin(), other_streams.end());
    return names;
  }

  /// The same task for one of its streams alone.
  [[nodiscard]] Task for_stream(std::string name) const {
    Task task = *this;
    task.stream = std::move(name);
    task.other_streams.clear();
    return task;
  }

  void avoid(RpcId endpoint) {
    constexpr size_t most_remembered = 16;
    if (failed_on.size() >= most_remembered) failed_on.erase(failed_on.begin());
    failed_on.push_back(endpoint);
  }

  [[nodiscard]] Task narrowed_to(BlockRange part) const {
    Task task = *this;
    task.blocks = part;
    return task;
  }
};

struct DeadTask {
  Task task;
  std::string reason;
  bool is_recorded = false;  ///< The worker that gave it up has stored it among the dead tasks.
};

}  // namespace ethidx
