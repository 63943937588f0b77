#include "local_executor.hpp"

#include <unistd.h>

namespace ethidx::sync {
namespace {

// A task that waits at the head is soon out of date: more blocks will have come that it could have had.
constexpr size_t head_queue_capacity = 1;
constexpr size_t backfill_queue_capacity = 2;
constexpr auto last_commit_patience = 3s;

}  // namespace

LocalExecutor::LocalExecutor(Run& run, Lane lane, TaskListener& listener, store::ChunkHandler handler)
    : lane_(lane),
      listener_(listener),
      workers_(run, {.lane = lane,
                     .transport = run.options.make_transport(lane == Lane::head ? head_queue_capacity
                                                                                : backfill_queue_capacity),
                     .handler = std::move(handler),
                     .resolve = [this](Delivery& delivery, ChainSource&,
                                       const std::stop_token&) { return resolve(delivery); },
                     .on_written =
                         [&listener](const Task& task, const Job& job, const RangeSet& stored,
                                     const RangeSet& refused) {
                           listener.note_refused(task.ticket, job, refused);
                           listener.note_stored(task.ticket, job, stored);
                         },
                     .process = std::to_string(getpid())}) {}

void LocalExecutor::tend(bool is_needed) {
  flush();
  if (is_needed) workers_.start_threads();
  // Stopping a busy worker would mean waiting for it.
  if (!is_needed && workers_.busy == 0) workers_.stop_threads();
  for (const DeadTask& dead : workers_.setup.transport->take_dead()) {
    for (const auto& job : look_up(dead.task).jobs) listener_.note_dead(dead.task.ticket, *job, dead);
  }
}

void LocalExecutor::stop() {
  workers_.stop_threads();
  workers_.writer.wait_until_idle(last_commit_patience);
  tend(false);
}

void LocalExecutor::publish(const ScheduledTask& task) {
  (*open_.lock())[task.ticket].jobs = task.jobs;
  waiting_.push_back(task.message());
  flush();
}

// A worker that splits its task may have filled the queue since `has_room`, and the dispatcher must not wait.
void LocalExecutor::flush() {
  std::stop_source at_once;
  at_once.request_stop();
  while (!waiting_.empty() && workers_.setup.transport->publish(waiting_.front(), lane_, at_once.get_token()))
    waiting_.pop_front();
}

void LocalExecutor::cancel(Ticket ticket) {
  auto task = open_.lock()->extract(ticket);
  if (task) task.mapped().cancellation.request_stop();
}

ResolvedTask LocalExecutor::look_up(const Task& task) const {
  const auto open = open_.lock();
  const auto found = open->find(task.ticket);
  if (found == open->end()) return {};
  ResolvedTask resolved{found->second.jobs, found->second.cancellation.get_token()};
  // A task is either for all the jobs that it was published with, or for one of them.
  if (task.other_streams.empty())
    std::erase_if(resolved.jobs, [&](const auto& job) { return job->stream->name != task.stream; });
  return resolved;
}

ResolvedTask LocalExecutor::resolve(Delivery& delivery) {
  listener_.note_room();
  ResolvedTask resolved = look_up(delivery.task());
  if (resolved.jobs.empty()) delivery.ack();
  // The count is of each job's blocks, and a shared fetch gets them for all its jobs at once.
  if (!resolved.jobs.empty())
    resolved.blocks_left = workers_.run.metrics.progress().blocks_left / std::ssize(resolved.jobs);
  return resolved;
}

}  // namespace ethidx::sync
