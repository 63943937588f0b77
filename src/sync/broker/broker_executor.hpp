#pragma once

#include <list>
#include "ethidx/base/notifier.hpp"
#include "ethidx/store/coordination/shared_work.hpp"
#include "execute/executor.hpp"

namespace ethidx::sync {

/// Publishes a lane's tasks to the broker, and learns from PostgreSQL alone what becomes of them: they get
/// covered, a worker records them as dead, or they are not heard of and are published again.
class BrokerExecutor final : public Executor {
 public:
  BrokerExecutor(Run& run, Lane lane, TaskListener& listener);

  void tend(bool /*is_needed*/) override {}
  void stop() override {}
  [[nodiscard]] bool has_room() const override;
  [[nodiscard]] int64_t task_blocks(const JobGroup& jobs) override;
  void publish(const ScheduledTask& task) override;
  void cancel(Ticket ticket) override;
  [[nodiscard]] bool is_storing() const override;
  [[nodiscard]] bool is_cut_off() const override;

 private:
  /// One job's part of a task.
  struct Entry {
    Ticket ticket = 0;
    std::shared_ptr<const Job> job;
    RangeSet left;  ///< Neither covered nor dead.
    Instant planned_at = Clock::now();
    Instant heard_of_at = planned_at;  ///< When it was last published, held by a worker, or partly done.
    bool is_lost = false;              ///< It is to be published again.
    int losses = 0;                    ///< With no progress between.
  };

  /// What the database says of one job's entries.
  struct News {
    RangeSet covered;
    RangeSet in_hand;
    std::vector<store::AgedDeath> deaths;
  };

  /// What the dispatcher's thread shares with this one's.
  struct Shared {
    std::map<Ticket, Instant> open;  ///< With the time of their publishing.
    std::vector<ScheduledTask> unsent;
    std::map<JobKey, int64_t> largest_slices;
  };

  void watch(const std::stop_token& stop);
  void send(const ScheduledTask& task, const std::stop_token& stop);
  void review(pg::Session& session, const std::stop_token& stop);
  std::map<JobKey, News> read_news(pg::Connection& db);
  void apply(const News& news, Entry& entry);
  void strike_off(Entry& entry, BlockRange blocks);
  void check_for_loss(Entry& entry, const std::function<bool()>& queues_are_empty);
  [[nodiscard]] bool lacks_workers() const;
  void warn_if_unattended();

  Run& run_;
  Lane lane_;
  TaskListener& listener_;
  std::unique_ptr<Transport> transport_;
  Guarded<Shared> shared_;
  std::list<Entry> entries_;
  std::atomic<int> worker_threads_ = 0;
  std::atomic<bool> workers_are_storing_ = false;
  std::atomic<Instant> reading_since_ = Instant::max();
  std::atomic<bool> is_attended_ = false;  ///< A worker holds one of its tasks.
  Instant attended_at_ = Clock::now();
  Instant next_warning_;
  Notifier planned_;
  std::jthread thread_;
};

}  // namespace ethidx::sync
