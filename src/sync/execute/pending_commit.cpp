#include "pending_commit.hpp"

namespace ethidx::sync {
namespace {

constexpr auto pause_after_refusal = 100ms;
constexpr size_t most_endpoints_tried = 4;

}  // namespace

// Another endpoint may be on the right fork, or a reorg may be about to be noticed. If the stored blocks are
// the orphans, only a planner can mend that, so after a few tries the blocks go back to it.
void PendingCommit::note(const Job& job, const store::WriteResult& result, const store::EventCounts& events) {
  using enum store::WriteResult::Outcome;
  const Task& task = delivery_->task();
  const bool is_shared = !task.other_streams.empty();
  Task again = task.for_stream(job.stream->name);
  again.avoid(endpoint_.value_or(0));

  if (result.outcome == stored) {
    workers_.run.metrics.stored(execution_, job.key(), task.blocks, result.rows, events);
    RangeSet covered{task.blocks};
    covered.remove(result.in_doubt);
    workers_.setup.on_written(task, job, covered, result.in_doubt);
  } else if (result.outcome == rejected && !is_shared) {
    return delivery_->dead_letter(result.reason);
  } else if (result.outcome == rejected || again.failed_on.size() < most_endpoints_tried) {
    retries_.push_back(std::move(again));
  } else if (task.is_foreign) {
    return delivery_->dead_letter("they do not fit the stored blocks, which `ethidx retry` checks first");
  } else {
    workers_.setup.on_written(task, job, {}, {task.blocks});
  }

  if (++answers_ <= task.other_streams.size()) return;
  if (retries_.empty()) return delivery_->ack();
  // What was refused for all its streams, as a block of another fork is, stays one task.
  if (retries_.size() == answers_ && result.outcome != rejected) {
    retries_ = {task};
    retries_.front().avoid(endpoint_.value_or(0));
  }
  delivery_->retry(std::move(retries_), pause_after_refusal);
}

}  // namespace ethidx::sync
