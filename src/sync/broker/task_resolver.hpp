#pragma once

#include "ethidx/store/coordination/shared_work.hpp"
#include "head_poller.hpp"
#include "plan/assignment.hpp"

namespace ethidx::sync {

/// Finds out from the database what a task from the broker means, for the workers of one lane.
class TaskResolver {
 public:
  TaskResolver(Run& run, HeadPoller& lookout)
      : run_(run), lookout_(lookout), session_(run.database, run.group.token()) {}

  /// Leaves the delivery with blocks that can be fetched now, and sets the run's tip. Null if there are none:
  /// the delivery is then settled, or else is for another process.
  std::shared_ptr<const Assignment> take_up(Delivery& delivery, ChainSource& source,
                                            const std::stop_token& stop);

 private:
  using AssignmentKey = std::tuple<JobKey, Verification, Verification, bool>;

  struct Brief {
    Assignment assignment;
    RangeSet wanted;
    store::ChainRecord chain;
    RangeSet missing;  ///< Of the task's blocks.
  };

  void turn_away(Delivery& delivery);
  void catch_up_with_chain(BlockNumber needed, ChainSource& source, const std::stop_token& stop);
  std::optional<Brief> read_brief(pg::Connection& db, const Task& task);
  const Assignment& assignment_for(pg::Connection& db, StreamId stream_id, const Task& task);

  // Each of these returns whether the delivery is still to be worked on.
  bool admit_foreign(Delivery& delivery, Brief& brief, ChainSource& source, const std::stop_token& stop);
  static bool skip_covered(Delivery& delivery, const RangeSet& missing);
  bool stay_behind_parent(Delivery& delivery, const Job& job);

  Run& run_;
  HeadPoller& lookout_;
  std::mutex mutex_;
  pg::Session session_;
  std::set<ChainId> other_chains_;
  std::vector<Stream> streams_;
  std::map<AssignmentKey, Assignment> assignments_;
};

}  // namespace ethidx::sync
