#include "ethidx/sync/run_metrics.hpp"

#include <utility>

namespace ethidx::sync {

namespace {

// An execution that has ended may still have rows waiting for their commit, for as long as an outage can
// last.
constexpr auto ended_executions_kept = 1h;

}  // namespace

store::Execution& RunMetrics::State::touch(int64_t number) {
  const auto execution = executions.find(number);
  static thread_local store::Execution forgotten;
  if (execution == executions.end()) return forgotten;
  unsaved.insert(number);
  return execution->second;
}

void RunMetrics::set_remaining(std::map<JobKey, RangeSet> blocks) {
  const auto state = state_.lock();
  for (auto& [job, left] : blocks) left.remove(state->dead[job]);
  state->remaining = std::move(blocks);
}

RangeSet RunMetrics::remaining(const Job& job) const {
  return state_.lock()->remaining.at(job.key());
}

RangeSet RunMetrics::remaining_of_all() const {
  const auto state = state_.lock();
  RangeSet all;
  for (const auto& [stream, blocks] : state->remaining) all.add(blocks);
  return all;
}

int64_t RunMetrics::begin_execution(std::string worker, RpcId rpc_id) {
  const auto state = state_.lock();
  const int64_t number = ++state->execution_count;
  state->executions[number] = {
      .number = number, .worker = std::move(worker), .rpc_id = rpc_id, .started_at = Clock::now()};
  return state->touch(number).number;
}

void RunMetrics::end_execution(int64_t number, std::optional<std::string> error) {
  const auto state = state_.lock();
  if (error) ++state->totals.failed_workers;
  store::Execution& execution = state->touch(number);
  execution.ended_at = Clock::now();
  execution.error = std::move(error);
}

void RunMetrics::count_retry(int64_t number) {
  ++state_.lock()->touch(number).retries;
}

void RunMetrics::stored(int64_t execution, JobKey job, BlockRange blocks, int64_t rows,
                        const EventCounts& events) {
  const auto state = state_.lock();
  const int64_t event_rows = job.second == TaskCode::events ? rows : 0;
  state->remaining[job].remove(blocks);
  state->touch(execution).blocks += blocks.size();
  state->touch(execution).events += event_rows;
  state->stored.add(blocks);
  state->totals.blocks += blocks.size();
  state->totals.events += event_rows;
  state->transactions += rows - event_rows;
  store::StreamSample& sample = state->samples[job];
  sample = {job.first, job.second, sample.blocks + blocks.size(), sample.rows + rows};
  if (rows == 0) return;
  for (const auto& [name, count] : events) state->events[name] += count;
}

void RunMetrics::found_stored(JobKey job, BlockRange blocks) {
  const auto state = state_.lock();
  RangeSet& remaining = state->remaining[job];
  const int64_t before = remaining.block_count();
  remaining.remove(blocks);
  state->blocks_by_others += before - remaining.block_count();
}

void RunMetrics::put_off(JobKey job, BlockRange blocks) {
  state_.lock()->remaining[job].remove(blocks);
}

void RunMetrics::died(const Job& job, const DeadTask& dead) {
  const auto state = state_.lock();
  state->remaining[job.key()].remove(dead.task.blocks);
  state->dead[job.key()].add(dead.task.blocks);
  if (!dead.is_recorded) state->deaths.push_back({job.stream->id, job.levels.least, dead});
}

void RunMetrics::revive(JobKey job, const RangeSet& blocks) {
  state_.lock()->dead[job].remove(blocks);
}

bool RunMetrics::revive_all() {
  const std::map<JobKey, RangeSet> dead = std::exchange(state_.lock()->dead, {});
  return std::ranges::any_of(dead, [](const auto& entry) { return !entry.second.empty(); });
}

void RunMetrics::note_progress() {
  state_.lock()->progressed_at = Clock::now();
}

Duration RunMetrics::since_progress() const {
  return Clock::now() - state_.lock()->progressed_at;
}

Progress RunMetrics::progress() const {
  const auto state = state_.lock();
  Progress progress{.totals = state->totals,
                    .transactions = state->transactions,
                    .distinct_blocks = state->stored.block_count(),
                    .blocks_by_others = state->blocks_by_others};
  progress.totals.duration = Clock::now() - state->started_at;
  for (const auto& [stream, blocks] : state->remaining) progress.blocks_left += blocks.block_count();
  return progress;
}

EventCounts RunMetrics::event_counts() const {
  return state_.lock()->events;
}

std::vector<RunMetrics::Death> RunMetrics::take_deaths() {
  return std::exchange(state_.lock()->deaths, {});
}

std::vector<store::StreamSample> RunMetrics::take_samples() {
  const std::map<JobKey, store::StreamSample> taken = std::exchange(state_.lock()->samples, {});
  std::vector<store::StreamSample> samples;
  samples.reserve(taken.size());
  for (const auto& [job, sample] : taken) samples.push_back(sample);
  return samples;
}

std::vector<store::Execution> RunMetrics::take_executions() {
  const auto state = state_.lock();
  std::vector<store::Execution> changed;
  for (const int64_t number : std::set(state->unsaved)) {
    changed.push_back(state->touch(number));
    if (changed.back().ended_at) state->unsaved.erase(number);
  }
  std::erase_if(state->executions, [long_ago = Clock::now() - ended_executions_kept](const auto& entry) {
    return entry.second.ended_at && *entry.second.ended_at < long_ago;
  });
  return changed;
}

}  // namespace ethidx::sync
