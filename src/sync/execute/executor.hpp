#pragma once

#include "ethidx/sync/run.hpp"
#include "plan/scheduler.hpp"

namespace ethidx::sync {

/// Hears what becomes of the tasks that an executor was given. It is called on any thread.
class TaskListener {
 public:
  virtual ~TaskListener() = default;

  virtual void note_stored(Ticket ticket, const Job& job, const RangeSet& blocks) = 0;
  /// They could not be stored, and trying again has not helped. The database may tell why.
  virtual void note_refused(Ticket ticket, const Job& job, const RangeSet& blocks) = 0;
  virtual void note_dead(Ticket ticket, const Job& job, const DeadTask& dead) = 0;
  /// The executor may have room for another task.
  virtual void note_room() = 0;
};

/// Gets the tasks of one lane done: by threads of this process, or by the workers behind a broker. One thread
/// calls it, and no call but `stop` waits.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Called often. It keeps as many threads as `is_needed` and the endpoints call for, and reports dead
  /// tasks.
  virtual void tend(bool is_needed) = 0;
  /// Stops the work, and gives the commits that are under way a moment.
  virtual void stop() = 0;

  /// A task that is kept back until there is room can still grow, and be shared.
  [[nodiscard]] virtual bool has_room() const = 0;
  /// How many blocks a backfill task for those jobs should have.
  [[nodiscard]] virtual int64_t task_blocks(const JobGroup& jobs) = 0;
  virtual void publish(const ScheduledTask& task) = 0;
  /// Forgets the task, and ends whatever work on it can be ended.
  virtual void cancel(Ticket ticket) = 0;

  /// Whether it is waiting for PostgreSQL.
  [[nodiscard]] virtual bool is_storing() const = 0;
  /// Whether it is waiting for the broker or for a first worker, which is no fault of the endpoints.
  [[nodiscard]] virtual bool is_cut_off() const = 0;
};

}  // namespace ethidx::sync
