#pragma once

#include <deque>
#include "ethidx/model/transport.hpp"
#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

/// The scheduler's number for a task, which its parts and retries keep.
using Ticket = uint64_t;

struct ScheduledTask {
  [[nodiscard]] Task message() const;

  Ticket ticket = 0;
  JobGroup jobs;
  BlockRange blocks;
};

/// Decides which blocks of which jobs are fetched next. It is a state machine with no I/O and no clock:
/// events go in, and tasks come out of `next_task`. It serves one thread at a time.
///
/// There are two lanes. The head lane has the newest blocks that have come since a job was added, and the
/// backfill lane has all others. A bounded run is a follower whose target never moves, so it has no head
/// lane.
class Scheduler {
 public:
  /// A job, with its blocks that the database lacks. For one that follows the head, those go on to
  /// `max_block`.
  struct Reading {
    std::shared_ptr<const Job> job;
    RangeSet missing;
  };

  /// The new blocks that have waited longest to be stored.
  struct Holdup {
    Instant since;
    BlockRange blocks;
  };

  /// The head lane has this many tasks' worth of blocks below the target. A longer backlog goes to the
  /// backfill.
  static constexpr int64_t head_window_tasks = 16;
  /// Blocks that come back this often, refused or missing again, are given up as dead.
  static constexpr size_t most_setbacks = 10;

  /// A follower has no tasks before the first `advance`, and tries dead blocks again.
  explicit Scheduler(bool follows) : follows_(follows), head_(follows ? -1 : max_block), target_(head_) {}

  // Reading the database takes time, and what happens between these two calls is newer than the reading.
  void begin_reading();
  /// These are now the jobs. In the backfill, the blocks from `priority_from` on go first.
  void finish_reading(std::vector<Reading> readings, BlockNumber priority_from, Instant now);
  /// Whether a write has been refused since the last reading began, which only a new one can explain.
  [[nodiscard]] bool needs_reading() const { return needs_reading_; }

  void advance(BlockNumber head, BlockNumber target, Instant now);
  /// The stored blocks from `from` on have been removed. Only the tasks that reach that far are cancelled.
  void roll_back(BlockNumber from);
  /// A factory's stream can be fetched up to `reach`.
  void set_reach(JobKey job, BlockNumber reach, Instant now);

  // What became of some blocks of a task. News of a task that has been cancelled is ignored.
  void note_stored(Ticket ticket, JobKey job, const RangeSet& blocks);
  void note_refused(Ticket ticket, JobKey job, const RangeSet& blocks, Instant now);
  /// Returns false if it is ignored.
  bool note_dead(Ticket ticket, JobKey job, BlockRange blocks, Instant now);

  /// The user has asked for these dead blocks to be tried again.
  void revive(JobKey job, const RangeSet& blocks);
  /// Cancels the backfill, and gives up all its blocks.
  void give_up(const std::string& reason);

  /// `most_blocks` says how long a backfill task for those jobs should be.
  std::optional<ScheduledTask> next_task(Lane lane, Instant now,
                                         const std::function<int64_t(const JobGroup&)>& most_blocks);
  /// The tasks that are done or cancelled, since the last call.
  std::vector<Ticket> take_ended() { return std::exchange(ended_, {}); }
  /// The blocks that the scheduler itself has given up, since the last call.
  std::vector<std::pair<std::shared_ptr<const Job>, DeadTask>> take_given_up() {
    return std::exchange(given_up_, {});
  }

  [[nodiscard]] JobGroup jobs() const;
  /// Whether the backfill has no task out, and no block that it could fetch now or after a short rest.
  [[nodiscard]] bool is_backfill_idle() const;
  /// For each job, the blocks that the backfill has yet to store, less the dead ones.
  [[nodiscard]] std::vector<RangeSet> backlog() const;
  [[nodiscard]] std::optional<Holdup> holdup() const;

 private:
  struct JobState {
    /// The blocks that belong to the head lane.
    [[nodiscard]] RangeSet at_head(BlockNumber target) const;
    [[nodiscard]] int64_t head_task_blocks() const;
    [[nodiscard]] BlockRange head_window(BlockNumber target) const;
    void forget_stored_arrivals();

    std::shared_ptr<const Job> job;
    std::map<Lane, size_t> sharing_class;
    BlockNumber reach = max_block;
    RangeSet missing;
    RangeSet issued;    ///< In a task that is out.
    RangeSet dead;      ///< Of the backfill. At the head, dead blocks only rest.
    RangeSet unshared;  ///< Fetched for this job alone, since another stream has some of their logs.
    std::multimap<Instant, RangeSet> resting;  ///< Not due before then.
    RangeSet refused;                          ///< Not due before the next reading has ended.
    RangeSet refused_before_reading;           ///< Not due before this one has.
    RangeSet stored_during_reading;
    std::vector<RangeSet>
        setbacks;  ///< The blocks that have had one setback or more, two or more, and so on.
    Instant last_setback_at;

    BlockNumber arrived_to = -1;  ///< The head lane has been offered the blocks up to here.
    RangeSet new_blocks;          ///< Those that it was offered, and that are still missing.
    std::deque<Holdup> arrivals;  ///< When they came, the oldest first.
    int head_deaths = 0;          ///< In a row.
    bool takes_oldest = false;    ///< Its turn in the head lane is for its oldest blocks, not its newest.
  };

  struct OpenTask {
    Lane lane = Lane::backfill;
    std::map<JobKey, RangeSet> left;
  };

  JobState* find(JobKey job);
  void adopt(JobState& state, Reading reading, Instant now);
  void note_arrivals(JobState& state, Instant now);
  [[nodiscard]] RangeSet backlog_of(const JobState& state) const;
  [[nodiscard]] RangeSet due(const JobState& state, Lane lane, Instant now) const;
  std::optional<BlockRange> first_due(JobState& state, Lane lane, Instant now) const;
  ScheduledTask issue(JobState& first, Lane lane, BlockRange blocks, Instant now,
                      const std::function<int64_t(const JobGroup&)>& most_blocks);
  /// Takes the blocks out of the task. Returns its lane, or nothing if it has been cancelled.
  std::optional<Lane> settle(Ticket ticket, JobState* state, const RangeSet& blocks);
  void cancel_if(const std::function<bool(const OpenTask&)>& is_touched);
  void set_back(JobState& state, RangeSet blocks, Instant now);
  void mark_dead(JobState& state, const RangeSet& blocks, Instant now);
  void revive_when_idle(Instant now);

  bool follows_;
  BlockNumber head_;
  BlockNumber target_;
  std::optional<BlockNumber> first_target_;  ///< Until the first reading.
  BlockNumber priority_from_ = 0;
  BlockNumber rolled_back_during_reading_ = max_block;
  bool has_read_ = false;
  bool needs_reading_ = false;
  std::vector<JobState> states_;
  std::map<JobKey, size_t> places_;
  std::map<Lane, size_t> next_turn_;
  Ticket last_ticket_ = 0;
  std::map<Ticket, OpenTask> open_;
  std::vector<Ticket> ended_;
  std::vector<std::pair<std::shared_ptr<const Job>, DeadTask>> given_up_;
  std::optional<Instant> revival_at_;
  int revivals_ = 0;
};

}  // namespace ethidx::sync
