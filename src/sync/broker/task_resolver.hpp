#pragma once

#include "ethidx/store/coordination/shared_work.hpp"
#include "execute/worker_pool.hpp"
#include "head_poller.hpp"

namespace ethidx::sync {

/// Finds out from the database what a task from the broker means, for the workers of one lane.
class TaskResolver {
 public:
  TaskResolver(Run& run, HeadPoller& poller)
      : run_(run), poller_(poller), session_(run.database, run.group.token()) {}

  /// Leaves the delivery with blocks that can be fetched now, and sets the run's tip. If there are none, the
  /// result has no jobs: the delivery is then settled, or else is for another process.
  ResolvedTask resolve(Delivery& delivery, ChainSource& source, const std::stop_token& stop);

 private:
  /// What the database says of one stream of a task.
  struct StreamState {
    std::shared_ptr<Job> job;
    RangeSet wanted;
    RangeSet missing;  ///< Of the task's blocks.
  };

  void turn_away(Delivery& delivery);
  void catch_up_with_chain(BlockNumber needed, ChainSource& source, const std::stop_token& stop);
  std::optional<StreamState> read_stream(const Task& task);
  Job job_for(pg::Connection& db, StreamId stream_id, const Task& task);
  store::ChainRecord read_chain();

  // Each of these returns whether the delivery is still to be worked on.
  bool admit_foreign(Delivery& delivery, StreamState& state, store::ChainRecord& chain, ChainSource& source,
                     const std::stop_token& stop);
  static bool skip_covered(Delivery& delivery, const RangeSet& missing);
  bool add_other_streams(Delivery& delivery, const StreamState& first, JobGroup& jobs);
  bool stay_behind_parent(Delivery& delivery, const Job& job);

  Run& run_;
  HeadPoller& poller_;
  std::mutex mutex_;
  pg::Session session_;
  std::set<ChainId> other_chains_;
  std::vector<Stream> streams_;
  /// Kept, so that a factory's children are not read again for each task.
  std::map<std::tuple<JobKey, Verification, Verification, bool>, Job> jobs_;
};

}  // namespace ethidx::sync
