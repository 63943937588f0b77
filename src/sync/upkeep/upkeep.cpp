#include "upkeep.hpp"

namespace ethidx::sync {
namespace {

constexpr Duration upkeep_interval = 1s;

}  // namespace

std::jthread watched_loop(StopGroup& group, std::string part, Heartbeat::Kind kind, Duration interval,
                          std::function<void()> work) {
  return group.spawn(
      [part = std::move(part), kind, interval, work = std::move(work)](const std::stop_token& stop) {
        const Heartbeat heartbeat(part, kind);
        for (; sleep_for(interval, stop); Heartbeat::beat()) work();
      });
}

Upkeep::Upkeep(Run& run, Dispatcher& dispatcher, bool follows) : run_(run), dispatcher_(dispatcher) {
  using enum Heartbeat::Kind;
  threads_.push_back(run.group.spawn([this](const std::stop_token& stop) { read_factories(stop); }));
  threads_.push_back(watched_loop(run.group, "the decoder of stored rows", background, upkeep_interval,
                                  [this] { run_.decoder.catch_up(); }));
  threads_.push_back(run.group.repeat(upkeep_interval, [this] { run_.decoder.look_up_functions(); }));
  threads_.push_back(run.group.spawn([this, follows](const std::stop_token& stop) {
    const Heartbeat heartbeat("the index builder", background);
    for (uint64_t heard = 0; hurried_.wait(heard, upkeep_interval, stop), !stop.stop_requested();
         Heartbeat::beat()) {
      heard = hurried_.count();
      build_indexes(follows);
    }
  }));
}

// The threads may be busy for hours, and would hold back the failure that ends this.
Upkeep::~Upkeep() {
  if (std::uncaught_exceptions() > 0) run_.group.stop();
}

void Upkeep::finish() {
  contracts_.finish();
  threads_.clear();
  run_.group.check();
  run_.decoder.finish();
  indexes_.build_due({});
}

contracts::RunState Upkeep::run_state() const {
  const chain::Tip tip = run_.tip();
  contracts::RunState state{{}, tip.head, tip.finalized, !dispatcher_.scheduler()->is_backfill_idle()};
  for (const Job& job : run_.board.jobs()) {
    if (job.task == TaskCode::events) state.streams.push_back({job.stream, job.blocks});
  }
  return state;
}

void Upkeep::read_factories(const std::stop_token& stop) {
  const Heartbeat heartbeat("the reader of factories", Heartbeat::Kind::prompt);
  pg::Session session(run_.database, stop);
  pg::TableWatch watch(run_.database, {"coverage", "factories"}, run_.chain().id);
  for (; !stop.stop_requested(); watch.wait(upkeep_interval, stop)) {
    Heartbeat::beat();
    if (!watch.take_change()) continue;
    const Instant began = Clock::now();
    const JobGroup jobs = dispatcher_.scheduler()->jobs();
    for (const auto& job : jobs) {
      if (!job->factory) continue;
      job->factory->refresh(session, run_.chain());
      dispatcher_.wake();
    }
    // A backfill commits all the time, and each reading takes a lock that its writers need.
    sleep_for(std::clamp<Duration>(2 * (Clock::now() - began), 5ms, upkeep_interval), stop);
  }
}

void Upkeep::build_indexes(bool follows) {
  if (!index_watch_.take_change() && !has_indexes_to_build_) return;
  const chain::Tip tip = run_.tip();
  has_indexes_to_build_ = indexes_.build_due(
      dispatcher_.backlog(), follows ? std::optional(std::min(tip.finalized, tip.target)) : std::nullopt);
}

}  // namespace ethidx::sync
