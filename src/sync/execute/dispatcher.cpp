#include "dispatcher.hpp"

#include "broker/broker_executor.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "local_executor.hpp"

namespace ethidx::sync {
namespace {

// Blocks that rest become due without any event.
constexpr auto dispatcher_tick = 50ms;
// After this many deaths, the next are logged only once there has been a pause.
constexpr size_t most_logged_deaths = 10;
constexpr auto pause_in_deaths = 5min;

}  // namespace

Dispatcher::Dispatcher(Run& run, bool follows, const store::ChunkHandler& handler)
    : run_(run), scheduler_(Scheduler(follows)) {
  if (follows) executors_[Lane::head] = make_executor(Lane::head, handler);
  executors_[Lane::backfill] = make_executor(Lane::backfill, handler);
  thread_ = run.group.spawn([this](const std::stop_token& stop) { work(stop); });
}

std::unique_ptr<Executor> Dispatcher::make_executor(Lane lane, const store::ChunkHandler& handler) {
  if (!handler && run_.options.broker != nullptr) return std::make_unique<BrokerExecutor>(run_, lane, *this);
  return std::make_unique<LocalExecutor>(run_, lane, *this, handler ? handler : storing(run_.chain()));
}

void Dispatcher::update(const std::function<void(Scheduler&)>& change) {
  {
    const auto scheduler = scheduler_.lock();
    change(*scheduler);
    // Under the lock, so that whoever finds the backfill idle also finds its deaths recorded.
    for (const auto& [job, dead] : scheduler->take_given_up()) record_death(*job, dead);
  }
  wake();
}

RangeSet Dispatcher::backlog() const {
  RangeSet all;
  for (const RangeSet& blocks : scheduler()->backlog()) all.add(blocks);
  return all;
}

void Dispatcher::advanced(BlockNumber target) {
  update([&](Scheduler& scheduler) { scheduler.advance(run_.tip().head, target, Clock::now()); });
  if (!has_begun_.exchange(true)) for_planner.notify();
}

void Dispatcher::rolled_back(BlockNumber from) {
  update([&](Scheduler& scheduler) {
    scheduler.roll_back(from);
    for (const auto& job : scheduler.jobs()) {
      if (job->factory) job->factory->forget_from(from);
    }
  });
}

void Dispatcher::note_stored(Ticket ticket, const Job& job, const RangeSet& blocks) {
  update([&](Scheduler& scheduler) { scheduler.note_stored(ticket, job.key(), blocks); });
}

void Dispatcher::note_refused(Ticket ticket, const Job& job, const RangeSet& blocks) {
  if (blocks.empty()) return;
  update([&](Scheduler& scheduler) { scheduler.note_refused(ticket, job.key(), blocks, Clock::now()); });
  for_planner.notify();
}

void Dispatcher::note_dead(Ticket ticket, const Job& job, const DeadTask& dead) {
  update([&](Scheduler& scheduler) {
    if (scheduler.note_dead(ticket, job.key(), dead.task.blocks, Clock::now())) record_death(job, dead);
  });
}

void Dispatcher::record_death(const Job& job, const DeadTask& dead) {
  if (Clock::now() - std::exchange(last_death_at_, Clock::now()) > pause_in_deaths) deaths_logged_ = 0;
  const std::string blocks = fmt::format("{}s {}", unit_of(dead.task.chain_id), to_string(dead.task.blocks));
  log::write(++deaths_logged_ <= most_logged_deaths ? log::Level::error : log::Level::debug,
             has_begun_ ? fmt::format("cannot fetch {} for now: {}", blocks, dead.reason)
                        : fmt::format("giving up on {}: {}", blocks, dead.reason));
  run_.metrics.died(job, dead);
}

void Dispatcher::work(const std::stop_token& stop) {
  const Heartbeat heartbeat("the scheduler");
  for (uint64_t seen = 0; !stop.stop_requested(); news_.wait(seen, dispatcher_tick, stop)) {
    seen = news_.count();
    std::vector<Ticket> ended;
    bool is_busy = false;
    {
      const auto scheduler = scheduler_.lock();
      for (const auto& job : scheduler->jobs()) {
        if (job->factory) scheduler->set_reach(job->key(), job->reach(), Clock::now());
      }
      ended = scheduler->take_ended();
      is_busy = !scheduler->is_backfill_idle();
      int64_t blocks_left = 0;
      for (const RangeSet& blocks : scheduler->backlog()) blocks_left += blocks.block_count();
      run_.metrics.set_blocks_left(blocks_left);
    }
    for (const auto& [lane, executor] : executors_) {
      for (const Ticket ticket : ended) executor->cancel(ticket);
      executor->tend(lane == Lane::head || is_busy);
      dispatch(lane, *executor);
    }
    watch_backfill(is_busy);
  }
  // A signal must not lose the rows that are about to be committed.
  executors_.at(Lane::backfill)->stop();
}

void Dispatcher::dispatch(Lane lane, Executor& executor) {
  const auto most_blocks = [&executor](const JobGroup& jobs) { return executor.task_blocks(jobs); };
  while (executor.has_room()) {
    const std::optional<ScheduledTask> task = scheduler_.lock()->next_task(lane, Clock::now(), most_blocks);
    if (!task) return;
    executor.publish(*task);
  }
}

void Dispatcher::watch_backfill(bool is_busy) {
  Executor& executor = *executors_.at(Lane::backfill);
  if (!is_busy) {
    Heartbeat::beat();
    // An idle backfill is not a stalled one.
    run_.metrics.note_progress();
    if (watch_) for_planner.notify();
    return watch_.reset();
  }
  // It beats the heartbeat too, with the progress as the activity.
  if (!watch_) watch_.emplace(run_, executor);
  const std::optional<std::string> reason = watch_->review();
  if (!reason) return;
  executor.stop();
  log::error("giving up: {}", *reason);
  watch_.reset();
  update([&](Scheduler& scheduler) {
    // The line above speaks for them all.
    deaths_logged_ = most_logged_deaths;
    last_death_at_ = Clock::now();
    scheduler.give_up(*reason);
  });
  for_planner.notify();
}

}  // namespace ethidx::sync
