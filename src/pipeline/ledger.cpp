#include "ethidx/pipeline/ledger.hpp"

namespace ethidx::pipeline {

store::Execution& Ledger::State::touch(int64_t number) {
  unsaved.insert(number);
  return executions.at(static_cast<size_t>(number - 1));
}

void Ledger::set_remaining(const std::string& stream, RangeSet blocks) {
  state_.lock()->remaining[stream] = std::move(blocks);
}

RangeSet Ledger::remaining(const std::string& stream) const {
  return state_.lock()->remaining.at(stream);
}

RangeSet Ledger::remaining_of_all() const {
  const auto state = state_.lock();
  RangeSet all;
  for (const auto& [stream, blocks] : state->remaining) all.add(blocks);
  return all;
}

int64_t Ledger::begin_execution(std::string worker, RpcId rpc_id) {
  const auto state = state_.lock();
  const auto number = static_cast<int64_t>(state->executions.size() + 1);
  state->executions.push_back(
      {.number = number, .worker = std::move(worker), .rpc_id = rpc_id, .started_at = Clock::now()});
  return state->touch(number).number;
}

void Ledger::end_execution(int64_t number, std::optional<std::string> error) {
  const auto state = state_.lock();
  if (error) ++state->totals.failed_workers;
  store::Execution& execution = state->touch(number);
  execution.ended_at = Clock::now();
  execution.error = std::move(error);
}

void Ledger::count_retry(int64_t number) {
  ++state_.lock()->touch(number).retries;
}

void Ledger::stored(int64_t execution, const Task& task, int64_t rows, const EventCounts& events) {
  const auto state = state_.lock();
  state->progressed_at = Clock::now();
  state->remaining[task.stream].remove(task.blocks);
  state->touch(execution).blocks += task.blocks.size();
  state->touch(execution).events += rows;
  state->totals.blocks += task.blocks.size();
  state->totals.events += rows;
  if (rows == 0) return;
  for (const auto& [name, count] : events) state->events[name] += count;
}

void Ledger::put_off(const Task& task) {
  state_.lock()->remaining[task.stream].remove(task.blocks);
}

void Ledger::died(const DeadTask& dead) {
  put_off(dead.task);
  state_.lock()->dead.push_back(dead);
}

void Ledger::note_progress() {
  state_.lock()->progressed_at = Clock::now();
}

Duration Ledger::since_progress() const {
  return Clock::now() - state_.lock()->progressed_at;
}

Progress Ledger::progress() const {
  const auto state = state_.lock();
  Progress progress{state->totals};
  progress.totals.duration = Clock::now() - state->started_at;
  for (const auto& [stream, blocks] : state->remaining) progress.blocks_left += blocks.block_count();
  return progress;
}

EventCounts Ledger::event_counts() const {
  return state_.lock()->events;
}

std::vector<DeadTask> Ledger::dead_tasks() const {
  return state_.lock()->dead;
}

std::vector<store::Execution> Ledger::take_executions() {
  const auto state = state_.lock();
  std::vector<store::Execution> changed;
  for (const int64_t number : std::set(state->unsaved)) {
    changed.push_back(state->touch(number));
    if (changed.back().ended_at) state->unsaved.erase(number);
  }
  return changed;
}

}  // namespace ethidx::pipeline
