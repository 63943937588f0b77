#pragma once

#include "ethidx/store/write/writer.hpp"
#include "ethidx/sync/run.hpp"
#include "ethidx/sync/slice_sizer.hpp"

namespace ethidx::sync {

/// What a worker needs to know of a task, beyond its message.
struct ResolvedTask {
  JobGroup jobs;  ///< One for each of its streams. With none, the worker leaves the delivery alone.
  std::stop_token cancelled;
  bool others_may_serve = false;    ///< Another process has endpoints that this one cannot reach.
  int64_t blocks_left = max_block;  ///< Of the whole backfill, if that is known.
};

/// The threads that take one lane's tasks from a queue, with the writer that commits their rows. What is
/// unfinished when it is destroyed is dropped, and stays uncovered.
class WorkerPool {
 public:
  struct Setup {
    Lane lane = Lane::backfill;
    std::unique_ptr<Transport> transport;
    store::ChunkHandler handler;
    std::function<ResolvedTask(Delivery&, ChainSource&, const std::stop_token&)> resolve;
    /// Gets the blocks of a task that are stored for the job, and those that could not be. It is called on
    /// the writer's threads.
    std::function<void(const Task&, const Job&, const RangeSet& stored, const RangeSet& refused)> on_written;
    std::string process;  ///< For the workers' names.
  };

  WorkerPool(Run& of, Setup given);
  ~WorkerPool() { stop_threads(); }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Starts threads until there are as many as the run and its endpoints call for.
  void start_threads();
  void stop_threads();

  [[nodiscard]] bool is_storing() const { return !writer.idle() || decoding > 0; }
  /// The one for those jobs together, whose blocks are as dense as the sum of theirs.
  SliceSizer& sizer_for(const JobGroup& jobs);

  Run& run;
  const Setup setup;
  store::Writer writer;
  Guarded<pg::Session> bookmarks{pg::Session(run.database, run.group.token())};
  std::atomic<int> size = 0;
  std::atomic<int> busy = 0;      ///< Workers that have a task in hand.
  std::atomic<int> decoding = 0;  ///< Those of them that may be waiting for the database.
  std::atomic<Instant> slice_too_small_at;

 private:
  Guarded<std::map<std::pair<JobKey, size_t>, SliceSizer>> sizers_;
  Instant grown_at_;
  std::vector<std::jthread> workers_;
};

/// The handler that stores chunks.
store::ChunkHandler storing(const Chain& chain);

}  // namespace ethidx::sync
