#pragma once

#include <string>
#include <vector>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/verification.hpp"

namespace ethidx {

enum class TaskCode { events, transactions };

constexpr std::array task_codes{TaskCode::events, TaskCode::transactions};

/// Also the name of the table that the task fills.
inline std::string_view to_string(TaskCode code) {
  constexpr std::array<std::string_view, 2> names{"events", "transactions"};
  return names.at(static_cast<size_t>(code));
}

inline std::optional<TaskCode> parse_task_code(std::string_view name) {
  for (const TaskCode code : task_codes) {
    if (to_string(code) == name) return code;
  }
  return std::nullopt;
}

struct Task {
  TaskCode code = TaskCode::events;
  ChainId chain_id = 0;
  std::string stream;
  BlockRange blocks;
  int attempts = 0;                   ///< Those that failed.
  std::vector<RpcId> failed_on;       ///< Other endpoints are preferred to these.
  std::optional<LevelBounds> levels;  ///< For a worker in another process, which does not know the job.
  bool is_foreign = false;            ///< Another program published it, so no planner will do so again.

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
