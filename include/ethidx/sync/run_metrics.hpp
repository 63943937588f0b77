#pragma once

#include <map>
#include <set>

#include "ethidx/store/telemetry/metrics.hpp"
#include "ethidx/sync/decoder.hpp"
#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

struct Progress {
  store::RunTotals totals;
  int64_t blocks_left = 0;
  int64_t transactions = 0;
  int64_t distinct_blocks = 0;   ///< The totals count a block once for each job.
  int64_t blocks_by_others = 0;  ///< Stored by other processes, and not in the totals.
};

/// What a run has done and has yet to do. Any thread may use it.
class RunMetrics {
 public:
  struct Death {
    StreamId stream_id = 0;
    Verification least = Verification::checked;
    DeadTask dead;
  };

  /// The blocks that have died are left out.
  void set_remaining(std::map<JobKey, RangeSet> blocks);
  [[nodiscard]] RangeSet remaining(const Job& job) const;
  [[nodiscard]] RangeSet remaining_of_all() const;

  /// Returns the execution's number.
  int64_t begin_execution(std::string worker, RpcId rpc_id);
  void end_execution(int64_t number, std::optional<std::string> error);
  void count_retry(int64_t number);

  void stored(int64_t execution, JobKey job, BlockRange blocks, int64_t rows, const EventCounts& events);
  /// Coverage shows them, so another process has stored those that were remaining.
  void found_stored(JobKey job, BlockRange blocks);
  /// The blocks are left to a later round.
  void put_off(JobKey job, BlockRange blocks);
  void died(const Job& job, const DeadTask& dead);
  /// Dead blocks may be planned again. The second returns whether there were any.
  void revive(JobKey job, const RangeSet& blocks);
  bool revive_all();

  /// Of the backfill: the head's progress must not hide its stall.
  void note_progress();
  [[nodiscard]] Duration since_progress() const;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] EventCounts event_counts() const;

  // Each of these gives what is new since it was last called.

  /// Also those that are running.
  std::vector<store::Execution> take_executions();
  std::vector<Death> take_deaths();
  std::vector<store::StreamSample> take_samples();

 private:
  struct State {
    Instant started_at = Clock::now();
    Instant progressed_at = started_at;
    std::map<JobKey, RangeSet> remaining;
    std::map<JobKey, RangeSet> dead;
    RangeSet stored;
    int64_t blocks_by_others = 0;
    store::RunTotals totals;
    int64_t transactions = 0;
    EventCounts events;
    std::vector<Death> deaths;
    std::map<JobKey, store::StreamSample> samples;
    int64_t execution_count = 0;
    std::map<int64_t, store::Execution> executions;
    std::set<int64_t> unsaved;

    store::Execution& touch(int64_t number);
  };

  Guarded<State> state_;
};

}  // namespace ethidx::sync
