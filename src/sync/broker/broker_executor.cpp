#include "broker_executor.hpp"

#include "ethidx/base/log.hpp"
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

// New blocks that are kept back go out as one range. A task that is older than this is failing, and leaves
// room.
constexpr ptrdiff_t most_head_tasks = 16;
constexpr auto head_task_counts_for = 10s;
// A message is at most 16 KB, and JSON may double a name's length.
constexpr size_t most_name_bytes = 6000;

}  // namespace

BrokerExecutor::BrokerExecutor(Run& run, Lane lane, TaskListener& listener)
    : run_(run),
      lane_(lane),
      listener_(listener),
      transport_(run.options.broker->transport_for(run.chain().id, most_tasks_queued)),
      thread_(run.group.spawn([this](const std::stop_token& stop) { watch(stop); })) {}

bool BrokerExecutor::has_room() const {
  const auto shared = shared_.lock();
  if (lane_ == Lane::backfill) return shared->open.size() < spare_tasks + worker_threads_;
  // With no worker, tasks would only pile up.
  const Instant since = worker_threads_ > 0 ? Clock::now() - head_task_counts_for : Instant::min();
  return std::ranges::count_if(shared->open, [since](const auto& task) { return task.second > since; }) <
         most_head_tasks;
}

int64_t BrokerExecutor::task_blocks(const JobGroup& jobs) {
  return slices_per_task * std::max(least_slice_blocks, shared_.lock()->largest_slices[jobs.front()->key()]);
}

void BrokerExecutor::publish(const ScheduledTask& task) {
  const auto shared = shared_.lock();
  shared->open[task.ticket] = Clock::now();
  shared->unsent.push_back(task);
  planned_.notify();
}

// Its messages cannot be taken back. A worker that gets one finds its blocks covered, unwanted or on another
// fork.
void BrokerExecutor::cancel(Ticket ticket) {
  shared_.lock()->open.erase(ticket);
}

bool BrokerExecutor::is_storing() const {
  return workers_are_storing_ || reading_since_.load() < Clock::now() - slow_reading;
}

bool BrokerExecutor::is_cut_off() const {
  return run_.options.broker->trouble() || lacks_workers() || (worker_threads_ > 0 && !is_attended_);
}

// While no endpoint is up, that is why no worker takes tasks.
bool BrokerExecutor::lacks_workers() const {
  return worker_threads_ == 0 &&
         std::ranges::any_of(run_.endpoints.pool().snapshot(), &pool::Endpoint::is_up);
}

void BrokerExecutor::warn_if_unattended() {
  const Instant now = Clock::now();
  if (is_attended_ || !is_cut_off() || run_.options.broker->trouble()) attended_at_ = now;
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
  pg::Session session(run_.database, stop);
  for (uint64_t seen = 0; !stop.stop_requested(); planned_.wait(seen, between_dispatch_reviews, stop)) {
    seen = planned_.count();
    const std::vector<ScheduledTask> unsent = std::exchange(shared_.lock()->unsent, {});
    for (const ScheduledTask& task : unsent) {
      for (const auto& job : task.jobs) entries_.push_back({task.ticket, job, {task.blocks}});
      send(task, stop);
    }
    entries_.remove_if([this](const Entry& entry) {
      return entry.left.empty() || !shared_.lock()->open.contains(entry.ticket);
    });
    if (entries_.empty()) attended_at_ = Clock::now();
    if (!entries_.empty()) review(session, stop);
  }
}

void BrokerExecutor::send(const ScheduledTask& task, const std::stop_token& stop) {
  // Publishing may wait for room.
  is_attended_ = false;
  ScheduledTask part{task.ticket, {}, task.blocks};
  size_t name_bytes = 0;
  for (const auto& job : task.jobs) {
    part.jobs.push_back(job);
    name_bytes += job->stream->name.size() + 2;
    if (name_bytes < most_name_bytes && job != task.jobs.back()) continue;
    if (!transport_->publish(part.message(), lane_, stop)) throw Cancelled();
    part.jobs.clear();
    name_bytes = 0;
  }
  for (Entry& entry : entries_) {
    if (entry.ticket == task.ticket) entry.heard_of_at = Clock::now();
  }
}

void BrokerExecutor::review(pg::Session& session, const std::stop_token& stop) {
  reading_since_ = Clock::now();
  const std::map<JobKey, News> news = session.run([&](pg::Connection& db) { return read_news(db); });
  reading_since_ = Instant::max();

  std::optional<bool> were_empty;
  const auto queues_are_empty = [&] {
    return were_empty ? *were_empty : were_empty.emplace(transport_->drained());
  };
  const bool is_blocked = worker_threads_ == 0 || run_.options.broker->trouble();
  is_attended_ = std::ranges::any_of(entries_, [&](const Entry& entry) {
    return !entry.left.within(news.at(entry.job->key()).in_hand).empty();
  });
  for (Entry& entry : entries_) {
    apply(news.at(entry.job->key()), entry);
    if (is_blocked) entry.heard_of_at = Clock::now();
    check_for_loss(entry, queues_are_empty);
  }
  for (Entry& entry : entries_) {
    if (!std::exchange(entry.is_lost, false)) continue;
    for (const BlockRange blocks : entry.left.ranges()) send({entry.ticket, {entry.job}, blocks}, stop);
  }
  warn_if_unattended();
}

std::map<JobKey, BrokerExecutor::News> BrokerExecutor::read_news(pg::Connection& db) {
  const store::WorkerReport workers = store::live_workers(db, run_.chain().id);
  worker_threads_ = workers.threads;
  workers_are_storing_ = workers.is_storing;

  std::map<JobKey, std::pair<const Job*, RangeSet>> awaited;
  for (const Entry& entry : entries_) {
    auto& [job, blocks] = awaited[entry.job->key()];
    job = entry.job.get();
    blocks.add(entry.left.span());
  }
  std::map<JobKey, News> all;
  for (const auto& [key, one] : awaited) {
    const Job& job = *one.first;
    News& news = all[key];
    for (const BlockRange blocks : one.second.ranges()) {
      RangeSet done{blocks};
      done.remove(store::missing_blocks(db, job.stream->id, job.task, done, job.levels.least));
      news.covered.add(done);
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
    if (lane_ == Lane::backfill) {
      run_.metrics.found_stored(entry.job->key(), blocks);
      run_.metrics.note_progress();
    }
    strike_off(entry, blocks);
    listener_.note_stored(entry.ticket, *entry.job, {blocks});
  }
  for (const auto& [dead, age] : news.deaths) {
    // An older one is what this task is to mend.
    if (Clock::now() - age < entry.planned_at) continue;
    for (const BlockRange blocks : entry.left.within({dead.task.blocks}).ranges()) {
      strike_off(entry, blocks);
      listener_.note_dead(entry.ticket, *entry.job,
                          {dead.task.narrowed_to(blocks), dead.reason, dead.is_recorded});
    }
  }
  if (!entry.left.within(news.in_hand).empty()) entry.heard_of_at = Clock::now();
}

void BrokerExecutor::strike_off(Entry& entry, BlockRange blocks) {
  entry.left.remove(blocks);
  entry.losses = 0;
  attended_at_ = entry.heard_of_at = Clock::now();
  const auto shared = shared_.lock();
  int64_t& largest = shared->largest_slices[entry.job->key()];
  largest = std::max(blocks.size(), largest - largest / 8);
}

void BrokerExecutor::check_for_loss(Entry& entry, const std::function<bool()>& queues_are_empty) {
  const Duration silence = Clock::now() - entry.heard_of_at;
  if (entry.left.empty() || silence < silence_with_empty_queues) return;
  const Duration longest = lane_ == Lane::head ? longest_silence_at_head : longest_silence_of_task;
  if (silence < longest && !queues_are_empty()) return;

  entry.is_lost = ++entry.losses < losses_until_stuck;
  if (entry.is_lost)
    return log::info("no worker has blocks {} of the stream {}; publishing them again",
                     to_string(entry.left, 3), entry.job->stream->name);
  listener_.note_refused(entry.ticket, *entry.job, std::exchange(entry.left, {}));
}

}  // namespace ethidx::sync
