#pragma once

#include "ethidx/model/task.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/store/dataset.hpp"
#include "ethidx/sync/factory.hpp"

namespace ethidx::sync {

using JobKey = std::pair<StreamId, TaskCode>;

/// Blocks for which another stream has some of a job's logs stored, so that they need not be fetched again.
struct ReusedCoverage {
  Stream stream;
  RangeSet blocks;
};

/// A stream and a task code, with the blocks that this run is to have of them.
struct Job {
  Job() = default;
  Job(Stream of, TaskCode code, RangeSet wanted, LevelBounds bounds);

  [[nodiscard]] JobKey key() const { return {stream->id, task}; }
  [[nodiscard]] bool follows() const { return blocks.contains(max_block); }
  /// The last block that can be fetched for now: a factory's stream never passes its parent.
  [[nodiscard]] BlockNumber reach() const { return factory ? factory->children().read_to : max_block; }
  [[nodiscard]] Task task_for(BlockRange part) const { return {task, stream->chain_id, stream->name, part}; }

  std::shared_ptr<const Stream> stream;
  TaskCode task = TaskCode::events;
  const store::Dataset* dataset = nullptr;
  RangeSet blocks;  ///< They end at `max_block` if it follows the head.
  LevelBounds levels;
  std::shared_ptr<Factory> factory;
  bool joins_transactions = false;  ///< For events: the stream stores its transactions too.
  bool keeps_answers = false;       ///< For an audit: its chunks have their rows as they were fetched too.

  // What the database said when the job was last planned.
  std::vector<store::SuspectRange> suspects;
  std::vector<ReusedCoverage> reusable;
};

/// Jobs that share one fetch and one commit. They have the same task code and levels.
using JobGroup = std::vector<std::shared_ptr<const Job>>;

/// "the stream a", or "the streams a, b and 7 more".
std::string describe(const JobGroup& jobs);

/// With no level asked for: the strongest that the pool serves when unfiltered, and `checked` when filtered.
/// What is not proved is then cross-checked.
LevelBounds level_bounds(const Stream& stream, TaskCode task, std::optional<Verification> asked);

/// Merges it into the one of the same key, if there is one.
void add_job(std::vector<Job>& jobs, Job job);

/// The jobs of a run, which may change while it goes on. Any thread may use it.
class JobBoard {
 public:
  [[nodiscard]] std::vector<Job> jobs() const { return jobs_.copy(); }
  /// Returns whether they differ from those before.
  bool post(std::vector<Job> jobs);

  /// Grows with each change of the jobs.
  [[nodiscard]] uint64_t revision() const { return revision_; }

  /// Whether the jobs' events are read for their contracts once they are stored, and so must stay until then.
  std::atomic<bool> is_surveyed = true;

 private:
  Guarded<std::vector<Job>> jobs_;
  std::atomic<uint64_t> revision_ = 0;
};

}  // namespace ethidx::sync
