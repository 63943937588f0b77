#pragma once

#include "ethidx/sync/run.hpp"
#include "plan/assignment.hpp"

namespace ethidx::sync {

/// Those who do a planner's tasks in one lane: a crew of its own, or the workers behind a broker.
class Executor {
 public:
  Executor(Run& of, std::vector<Assignment> work) : run(of), assignments(std::move(work)) {}
  virtual ~Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Starts workers until there are as many as the run and its endpoints call for.
  virtual void start() = 0;
  /// Stops the work, and gives the commits that are under way a moment.
  virtual void stop() = 0;

  [[nodiscard]] virtual int64_t task_blocks(const Assignment& assignment) const = 0;
  /// Waits while there is no room.
  virtual void publish(const Job& job, BlockRange blocks, const std::stop_token& stop) = 0;
  /// Those that have died since the last call.
  virtual std::vector<DeadTask> take_dead() = 0;
  /// True if nothing that was published is left to wait for.
  [[nodiscard]] virtual bool drained() const = 0;

  /// Whether it is waiting for PostgreSQL.
  [[nodiscard]] virtual bool is_storing() const = 0;
  /// Whether it is waiting for the broker or for a first worker, which is no fault of the endpoints.
  [[nodiscard]] virtual bool is_cut_off() const = 0;

  [[nodiscard]] const Assignment& assignment_for(const Task& task) const {
    return *std::ranges::find_if(assignments, [&](const Assignment& one) {
      return one.job.task == task.code && one.job.stream->name == task.stream;
    });
  }

  Run& run;
  const std::vector<Assignment> assignments;
};

}  // namespace ethidx::sync
