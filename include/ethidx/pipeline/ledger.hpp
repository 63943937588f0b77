#pragma once

#include <map>
#include <set>

#include "ethidx/pipeline/decoder.hpp"
#include "ethidx/store/metrics.hpp"

namespace ethidx::pipeline {

struct Progress {
  store::RunTotals totals;
  int64_t blocks_left = 0;
};

/// What a run has done and has yet to do. Any thread may use it.
class Ledger {
 public:
  void set_remaining(const std::string& stream, RangeSet blocks);
  [[nodiscard]] RangeSet remaining(const std::string& stream) const;
  [[nodiscard]] RangeSet remaining_of_all() const;

  /// Returns the execution's number.
  int64_t begin_execution(std::string worker, RpcId rpc_id);
  void end_execution(int64_t number, std::optional<std::string> error);
  void count_retry(int64_t number);

  void stored(int64_t execution, const Task& task, int64_t rows, const EventCounts& events);
  /// The task's blocks are left to a later round.
  void put_off(const Task& task);
  void died(const DeadTask& dead);

  void note_progress();
  [[nodiscard]] Duration since_progress() const;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] EventCounts event_counts() const;
  [[nodiscard]] std::vector<DeadTask> dead_tasks() const;
  /// Those that are running, or have changed since the last call.
  std::vector<store::Execution> take_executions();

 private:
  struct State {
    Instant started_at = Clock::now();
    Instant progressed_at = started_at;
    std::map<std::string, RangeSet> remaining;
    store::RunTotals totals;
    EventCounts events;
    std::vector<DeadTask> dead;
    std::vector<store::Execution> executions;  // by number
    std::set<int64_t> unsaved;

    store::Execution& touch(int64_t number);
  };

  Guarded<State> state_;
};

}  // namespace ethidx::pipeline
