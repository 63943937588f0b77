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
  std::map<TaskCode, int64_t> rows;
  int64_t distinct_blocks = 0;   ///< The totals count a block once for each job.
  int64_t blocks_by_others = 0;  ///< Stored by other processes, and not in the totals.
};

/// The figures of a run: what it has stored and given up, and what each worker did. Any thread may use it.
class RunMetrics {
 public:
  struct Death {
    StreamId stream_id = 0;
    Verification least = Verification::checked;
    DeadTask dead;
  };

  /// What the backfill has yet to store.
  void set_blocks_left(int64_t count);

  /// Returns the execution's number.
  int64_t begin_execution(std::string worker, RpcId rpc_id);
  void end_execution(int64_t number, std::optional<std::string> error);
  void count_retry(int64_t number);

  void stored(int64_t execution, JobKey job, BlockRange blocks, int64_t rows,
              const store::EventCounts& events);
  /// Coverage shows them, so another process has stored those that this one has not.
  void found_stored(JobKey job, BlockRange blocks);
  void died(const Job& job, const DeadTask& dead);

  /// Of the backfill: the head's progress must not hide its stall.
  void note_progress();
  [[nodiscard]] Duration since_progress() const;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] store::EventCounts event_counts() const;

  // Each of these gives what is new since it was last called.

  /// Whether there is anything to take, apart from how long the running executions have lasted.
  [[nodiscard]] bool has_news() const;
  /// Also those that are running.
  std::vector<store::Execution> take_executions();
  std::vector<Death> take_deaths();
  std::vector<store::StreamSample> take_samples();

 private:
  struct State {
    Instant started_at = Clock::now();
    Instant progressed_at = started_at;
    int64_t blocks_left = 0;
    std::map<JobKey, RangeSet> stored;
    std::map<JobKey, RangeSet> stored_by_others;
    store::RunTotals totals;
    std::map<TaskCode, int64_t> rows;
    store::EventCounts events;
    std::vector<Death> deaths;
    std::map<JobKey, store::StreamSample> samples;
    int64_t execution_count = 0;
    std::map<int64_t, store::Execution> executions;
    std::set<int64_t> unsaved;
    bool has_news = false;

    store::Execution& touch(int64_t number);
  };

  Guarded<State> state_;
};

}  // namespace ethidx::sync
