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
  has_news = true;
  return execution->second;
}

void RunMetrics::set_blocks_left(int64_t count) {
  state_.lock()->blocks_left = count;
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
                        const store::EventCounts& events) {
  const auto state = state_.lock();
  const int64_t event_rows = job.second == TaskCode::events ? rows : 0;
  state->touch(execution).blocks += blocks.size();
  state->touch(execution).events += event_rows;
  state->stored[job].add(blocks);
  state->stored_by_others[job].remove(blocks);
  state->totals.blocks += blocks.size();
  state->totals.events += event_rows;
  state->rows[job.second] += rows;
  store::StreamSample& sample = state->samples[job];
  sample = {job.first, job.second, sample.blocks + blocks.size(), sample.rows + rows};
  if (rows == 0) return;
  for (const auto& [name, count] : events) state->events[name] += count;
}

void RunMetrics::found_stored(JobKey job, BlockRange blocks) {
  const auto state = state_.lock();
  RangeSet found{blocks};
  found.remove(state->stored[job]);
  state->stored_by_others[job].add(found);
}

void RunMetrics::died(const Job& job, const DeadTask& dead) {
  const auto state = state_.lock();
  if (!dead.is_recorded) state->deaths.push_back({job.stream->id, job.levels.least, dead});
}

bool RunMetrics::has_news() const {
  const auto state = state_.lock();
  return state->has_news || !state->deaths.empty() || !state->samples.empty();
}

void RunMetrics::note_progress() {
  state_.lock()->progressed_at = Clock::now();
}

Duration RunMetrics::since_progress() const {
  return Clock::now() - state_.lock()->progressed_at;
}

Progress RunMetrics::progress() const {
  const auto state = state_.lock();
  Progress progress{.totals = state->totals, .blocks_left = state->blocks_left, .rows = state->rows};
  progress.totals.duration = Clock::now() - state->started_at;
  RangeSet distinct;
  for (const auto& [job, blocks] : state->stored) distinct.add(blocks);
  progress.distinct_blocks = distinct.block_count();
  for (const auto& [job, blocks] : state->stored_by_others) progress.blocks_by_others += blocks.block_count();
  return progress;
}

store::EventCounts RunMetrics::event_counts() const {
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
  state->has_news = false;
  return changed;
}

}  // namespace ethidx::sync
