#pragma once

#include "ethidx/base/notifier.hpp"
#include "ethidx/chain/following.hpp"
#include "ethidx/store/write/chunk.hpp"
#include "progress_watch.hpp"

namespace ethidx::sync {

/// Connects the scheduler to the world: it passes events in, and hands tasks to the executors as they have
/// room. Its thread waits for neither PostgreSQL nor an endpoint, so nothing holds up a new block. Any thread
/// may use it.
class Dispatcher final : public TaskListener, public chain::HeadListener {
 public:
  /// With a `handler`, chunks go to that instead of being stored, and no broker is used.
  Dispatcher(Run& run, bool follows, const store::ChunkHandler& handler = nullptr);

  /// Lets `change` work on the scheduler, and then looks for new tasks.
  void update(const std::function<void(Scheduler&)>& change);
  [[nodiscard]] auto scheduler() const { return scheduler_.lock(); }
  /// Whether the follower has had its first target.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// The blocks that any job's backfill has yet to store.
  [[nodiscard]] RangeSet backlog() const;
  /// For when a factory has read more children.
  void wake() { news_.notify(); }

  void advanced(BlockNumber target) override;
  void rolled_back(BlockNumber from) override;
  void note_stored(Ticket ticket, const Job& job, const RangeSet& blocks) override;
  void note_refused(Ticket ticket, const Job& job, const RangeSet& blocks) override;
  void note_dead(Ticket ticket, const Job& job, const DeadTask& dead) override;
  void note_room() override { wake(); }

  /// Notified when the backfill has become idle, or the scheduler needs a reading.
  Notifier for_planner;

 private:
  std::unique_ptr<Executor> make_executor(Lane lane, const store::ChunkHandler& handler);
  void work(const std::stop_token& stop);
  void dispatch(Lane lane, Executor& executor);
  void watch_backfill(bool is_busy);
  void record_death(const Job& job, const DeadTask& dead);

  Run& run_;
  Guarded<Scheduler> scheduler_;
  Notifier news_;
  std::atomic<bool> has_begun_ = false;
  // The scheduler's mutex guards these two.
  size_t deaths_logged_ = 0;
  Instant last_death_at_;
  std::map<Lane, std::unique_ptr<Executor>> executors_;
  std::optional<ProgressWatch> watch_;  ///< While the backfill is busy.
  std::jthread thread_;
};

}  // namespace ethidx::sync
