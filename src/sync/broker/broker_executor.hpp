#pragma once

#include <list>

#include "ethidx/store/coordination/shared_work.hpp"
#include "execute/executor.hpp"

namespace ethidx::sync {

/// A planner's tasks that are out with the broker. It outlasts a round, so that a new plan doubles none.
struct Outstanding {
  struct Entry {
    JobKey job;
    BlockRange blocks;
    RangeSet left;  ///< Neither covered nor dead.
    Instant planned_at = Clock::now();
    Instant heard_of_at = planned_at;  ///< When it was last published, held by a worker, or partly done.
    bool is_published = false;
    int losses = 0;  ///< With no progress between.
  };

  std::list<Entry> entries;
  std::map<JobKey, int64_t> largest_slices;
};

/// Hands a planner's tasks to the broker, and learns from PostgreSQL alone what becomes of them: they get
/// covered, a worker records them as dead, or they are not heard of and are published again.
class BrokerExecutor final : public Executor {
 public:
  /// Both are called on its thread.
  struct Terms {
    Lane lane = Lane::backfill;
    std::function<void(const Job&, BlockRange)> on_covered;
    /// Publishing them again has not helped, so only a new plan may: orphans may be in their way.
    std::function<void(const Job&, BlockRange)> on_stuck;
  };

  /// It carries on with those of `outstanding` that the metrics still has remaining.
  BrokerExecutor(Run& of, std::vector<Assignment> work, Terms terms, Outstanding& outstanding);

  void start() override {}
  void stop() override { thread_ = {}; }

  [[nodiscard]] int64_t task_blocks(const Assignment& assignment) const override;
  void publish(const Job& job, BlockRange blocks, const std::stop_token& stop) override;
  std::vector<DeadTask> take_dead() override;
  [[nodiscard]] bool drained() const override;

  [[nodiscard]] bool is_storing() const override;
  [[nodiscard]] bool is_cut_off() const override;

 private:
  using Entry = Outstanding::Entry;

  /// What the database says of one job's entries.
  struct News {
    RangeSet covered;
    RangeSet in_hand;
    std::vector<store::AgedDeath> deaths;
  };

  void watch(const std::stop_token& stop);
  void review(pg::Session& session, const std::vector<Entry*>& entries, const std::stop_token& stop);
  std::map<JobKey, News> read_news(pg::Connection& db, const std::vector<Entry*>& entries);
  void apply(const News& news, Entry& entry);
  void strike_off(Entry& entry, BlockRange blocks);
  void give_up_if_lost(Entry& entry, const std::function<bool()>& queues_are_empty);
  void send(Entry& entry, const std::stop_token& stop);
  void retire_finished();
  [[nodiscard]] bool lacks_workers() const;
  void warn_if_unattended();
  [[nodiscard]] const Job& job_of(const Entry& entry) const;

  Terms terms_;
  std::unique_ptr<Transport> transport_;
  /// Only its own thread changes or removes an entry, so that one reads them without the lock.
  mutable std::mutex mutex_;
  Outstanding& outstanding_;
  std::vector<DeadTask> dead_;
  std::atomic<int> worker_threads_ = 0;
  std::atomic<bool> workers_are_storing_ = false;
  std::atomic<Instant> reading_since_ = Instant::max();
  std::atomic<bool> is_attended_ = false;  ///< A worker holds one of its tasks.
  Instant attended_at_ = Clock::now();
  Instant next_warning_;
  Notifier planned_;
  Notifier retired_;
  std::jthread thread_;
};

}  // namespace ethidx::sync
