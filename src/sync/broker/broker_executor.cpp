#include "broker_executor.hpp"

#include <utility>

#include "ethidx/base/log.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/sync/slice_sizer.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_dispatch_reviews = 100ms;
constexpr auto slow_reading = 1s;
constexpr auto first_warning = 2s;
constexpr auto between_dispatch_warnings = 30s;

// The queue is kept short by having out one task for each thread, and these. The capacity is only a guard
// against what earlier planners have left.
constexpr size_t spare_tasks = 4;
constexpr size_t most_tasks_queued = 4096;

// Workers cut a task into slices, whose size shows in how coverage grows.
constexpr int64_t least_slice_blocks = 16;

// Workers report what they hold twice a second. Behind others in a queue, a task may go unheard of for long.
constexpr auto silence_with_empty_queues = 2s;
constexpr auto longest_silence_of_task = 60s;
constexpr auto longest_silence_at_head = 15s;
constexpr int losses_until_stuck = 3;

}  // namespace

BrokerExecutor::BrokerExecutor(Run& of, std::vector<Assignment> work, Terms terms, Outstanding& outstanding)
    : Executor(of, std::move(work)),
      terms_(std::move(terms)),
      transport_(run.options.broker->transport_for(run.chain().id, most_tasks_queued)),
      outstanding_(outstanding) {
  outstanding_.entries.remove_if([&](Entry& entry) {
    const auto same =
        std::ranges::find(assignments, entry.job, [](const auto& one) { return one.job.key(); });
    if (same == assignments.end()) return true;
    const RangeSet left = std::exchange(entry.left, {});
    for (const BlockRange blocks : left.within(run.metrics.remaining(same->job)).ranges())
      entry.left.add(blocks);
    return entry.left.empty();
  });
  thread_ = run.group.spawn([this](const std::stop_token& stop) { watch(stop); });
}

int64_t BrokerExecutor::task_blocks(const Assignment& assignment) const {
  const std::scoped_lock lock(mutex_);
  return slices_per_task * std::max(least_slice_blocks, outstanding_.largest_slices[assignment.job.key()]);
}

void BrokerExecutor::publish(const Job& job, BlockRange blocks, const std::stop_token& stop) {
  for (uint64_t heard = 0; !stop.stop_requested(); retired_.wait(heard, between_dispatch_reviews, stop)) {
    heard = retired_.count();
    const std::scoped_lock lock(mutex_);
    std::list<Entry>& entries = outstanding_.entries;
    if (terms_.lane == Lane::backfill && entries.size() >= spare_tasks + worker_threads_) continue;
    RangeSet fresh{blocks};
    for (const Entry& entry : entries) {
      if (entry.job == job.key()) fresh.remove(entry.left);
    }
    if (!fresh.empty()) entries.push_back({job.key(), fresh.span(), fresh});
    return planned_.notify();
  }
  throw Cancelled();
}

std::vector<DeadTask> BrokerExecutor::take_dead() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(dead_, {});
}

bool BrokerExecutor::drained() const {
  const std::scoped_lock lock(mutex_);
  return outstanding_.entries.empty();
}

bool BrokerExecutor::is_storing() const {
  return workers_are_storing_ || reading_since_.load() < Clock::now() - slow_reading;
}

bool BrokerExecutor::is_cut_off() const {
  return run.options.broker->trouble() || lacks_workers() || (worker_threads_ > 0 && !is_attended_);
}

// While no endpoint is up, that is why no worker takes tasks.
bool BrokerExecutor::lacks_workers() const {
  return worker_threads_ == 0 && std::ranges::any_of(run.endpoints.pool().snapshot(), &pool::Endpoint::is_up);
}

void BrokerExecutor::warn_if_unattended() {
  const Instant now = Clock::now();
  if (is_attended_ || !is_cut_off() || run.options.broker->trouble()) attended_at_ = now;
  if (now < next_warning_ ||
      now - attended_at_ < (lacks_workers() ? first_warning : between_dispatch_warnings))
    return;
  next_warning_ = now + between_dispatch_warnings;
  log::warning(
      "waiting for {}",
      lacks_workers()
          ? "a worker that can reach an endpoint; start `ethidx worker` with the same database and broker"
          : "the workers, which are busy with other tasks");
}

void BrokerExecutor::watch(const std::stop_token& stop) {
  pg::Session session(run.database, stop);
  for (uint64_t heard = 0; !stop.stop_requested(); planned_.wait(heard, between_dispatch_reviews, stop)) {
    heard = planned_.count();
    std::vector<Entry*> entries;
    for (const std::scoped_lock lock(mutex_); Entry & entry : outstanding_.entries) entries.push_back(&entry);
    if (entries.empty()) attended_at_ = Clock::now();
    if (!entries.empty()) review(session, entries, stop);
  }
}

void BrokerExecutor::review(pg::Session& session, const std::vector<Entry*>& entries,
                            const std::stop_token& stop) {
  reading_since_ = Clock::now();
  const std::map<JobKey, News> news = session.run([&](pg::Connection& db) { return read_news(db, entries); });
  reading_since_ = Instant::max();

  std::optional<bool> were_empty;
  const auto queues_are_empty = [&] {
    return were_empty ? *were_empty : were_empty.emplace(transport_->drained());
  };
  const bool is_blocked = worker_threads_ == 0 || run.options.broker->trouble();
  is_attended_ = std::ranges::any_of(
      entries, [&](const Entry* entry) { return !entry->left.within(news.at(entry->job).in_hand).empty(); });
  for (Entry* const entry : entries) {
    apply(news.at(entry->job), *entry);
    if (is_blocked) entry->heard_of_at = Clock::now();
    give_up_if_lost(*entry, queues_are_empty);
  }
  for (Entry* const entry : entries) send(*entry, stop);
  retire_finished();
  warn_if_unattended();
}

std::map<JobKey, BrokerExecutor::News> BrokerExecutor::read_news(pg::Connection& db,
                                                                 const std::vector<Entry*>& entries) {
  std::map<JobKey, RangeSet> spans;
  for (const Entry* const entry : entries) spans[entry->job].add(entry->blocks);
  const store::WorkerReport workers = store::live_workers(db, run.chain().id);
  worker_threads_ = workers.threads;
  workers_are_storing_ = workers.is_storing;

  std::map<JobKey, News> all;
  for (const Assignment& one : assignments) {
    const Job& job = one.job;
    News& news = all[job.key()];
    for (const BlockRange blocks : spans[job.key()].ranges()) {
      news.covered.add(store::covered_blocks(db, job.stream->id, job.task, blocks, job.levels.least));
      std::ranges::move(store::deaths_within(db, *job.stream, job.task, blocks),
                        std::back_inserter(news.deaths));
    }
    for (const Task& task : workers.in_hand) {
      if (task.code == job.task && task.stream == job.stream->name) news.in_hand.add(task.blocks);
    }
  }
  return all;
}

void BrokerExecutor::apply(const News& news, Entry& entry) {
  for (const BlockRange blocks : entry.left.within(news.covered).ranges()) {
    terms_.on_covered(job_of(entry), blocks);
    strike_off(entry, blocks);
  }
  for (const auto& [dead, age] : news.deaths) {
    // An older one is what this task is to mend.
    if (!entry.is_published || Clock::now() - age < entry.planned_at) continue;
    for (const BlockRange blocks : entry.left.within({dead.task.blocks}).ranges()) {
      strike_off(entry, blocks);
      const std::scoped_lock lock(mutex_);
      dead_.push_back({dead.task.narrowed_to(blocks), dead.reason, dead.is_recorded});
    }
  }
  if (!entry.left.within(news.in_hand).empty()) entry.heard_of_at = Clock::now();
}

void BrokerExecutor::strike_off(Entry& entry, BlockRange blocks) {
  const std::scoped_lock lock(mutex_);
  entry.left.remove(blocks);
  entry.heard_of_at = Clock::now();
  entry.losses = 0;
  attended_at_ = entry.heard_of_at;
  int64_t& largest = outstanding_.largest_slices[entry.job];
  largest = std::max(blocks.size(), largest - largest / 8);
}

void BrokerExecutor::give_up_if_lost(Entry& entry, const std::function<bool()>& queues_are_empty) {
  const Duration silence = Clock::now() - entry.heard_of_at;
  if (!entry.is_published || entry.left.empty() || silence < silence_with_empty_queues) return;
  const Duration longest = terms_.lane == Lane::head ? longest_silence_at_head : longest_silence_of_task;
  if (silence < longest && !queues_are_empty()) return;

  const Job& job = job_of(entry);
  if (++entry.losses < losses_until_stuck) {
    log::info("no worker has blocks {} of the stream {}; publishing them again", to_string(entry.left, 3),
              job.stream->name);
    entry.is_published = false;
    return;
  }
  for (const BlockRange blocks : entry.left.ranges()) {
    terms_.on_stuck(job, blocks);
    strike_off(entry, blocks);
  }
}

void BrokerExecutor::send(Entry& entry, const std::stop_token& stop) {
  if (entry.is_published || entry.left.empty()) return;
  // Publishing may wait for room.
  is_attended_ = false;
  const Job& job = job_of(entry);
  for (const BlockRange blocks : entry.left.ranges()) {
    Task task = job.task_for(blocks);
    task.levels = job.levels;
    if (!transport_->publish(std::move(task), terms_.lane, stop)) throw Cancelled();
  }
  entry.is_published = true;
  entry.heard_of_at = Clock::now();
}

void BrokerExecutor::retire_finished() {
  const std::scoped_lock lock(mutex_);
  if (outstanding_.entries.remove_if([](const Entry& entry) { return entry.left.empty(); }) > 0)
    retired_.notify();
}

const Job& BrokerExecutor::job_of(const Entry& entry) const {
  return std::ranges::find(assignments, entry.job, [](const Assignment& one) { return one.job.key(); })->job;
}

}  // namespace ethidx::sync
