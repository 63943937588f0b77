#include "head_lane.hpp"

#include <utility>
#include "ethidx/base/log.hpp"

namespace ethidx::sync {
namespace {

constexpr auto lane_tick = 100ms;
// For each job. Blocks that no endpoint serves yet must leave room for those after them.
constexpr int64_t most_published_tasks = 16;
constexpr auto wait_after_fork = 100ms;
constexpr size_t forks_until_replanning = 16;

int64_t most_task_blocks(const Stream& stream) {
  if (stream.is_handle()) return max_block;
  return is_aptos(stream.chain_id) ? 400 : 64;
}

/// A handle has one task at a time, since new versions that wait cost no more than one.
int64_t most_published_blocks(const Stream& stream) {
  return stream.is_handle() ? 1 : most_published_tasks * most_task_blocks(stream);
}

/// The newest first, in case the lane has fallen behind.
BlockRange next_task(RangeSet unpublished, BlockNumber reach, const Stream& stream) {
  unpublished.remove(BlockRange{reach + 1, max_block});
  const BlockNumber last = unpublished.span().to;
  const std::vector<BlockRange> ranges = unpublished.ranges();
  return ranges.empty() ? BlockRange{} : ranges.back().within({last - most_task_blocks(stream) + 1, last});
}

}  // namespace

void HeadLane::Share::forget_stored_waits() {
  std::erase_if(waits, [this](const auto& wait) { return !unstored.overlaps(wait.second); });
}

void HeadLane::advance(BlockNumber target) {
  const auto state = state_.lock();
  if (state->offered_to && state->target == target) return;
  state->target = target;
  if (!state->offered_to) state->offered_to = target - 1;
  news_.notify();
}

void HeadLane::rewind(BlockNumber fork) {
  const auto state = state_.lock();
  state->fork = std::min(state->fork.value_or(fork), fork);
  state->target = std::min(state->target, fork - 1);
  run_.board.replan.notify();
  news_.notify();
}

RangeSet HeadLane::takes(const Job& job) const {
  const BlockNumber head = run_.tip().head;
  if (!job.follows()) return {{head + 1, max_block}};
  const auto state = state_.lock();
  RangeSet blocks{{std::min(state->offered_to.value_or(-1) + 1, state->fork.value_or(max_block)), max_block}};
  if (const auto share = state->shares.find(job.key()); share != state->shares.end())
    blocks.add(share->second.unstored);
  return blocks;
}

HeadLane::Holdup HeadLane::holdup() const {
  const auto state = state_.lock();
  Holdup longest;
  for (const auto& [job, share] : state->shares) {
    if (share.waits.empty()) continue;
    const auto& [since, blocks] = share.waits.front();
    if (Clock::now() - since > longest.length)
      longest = {Clock::now() - since, share.unstored.first_within(blocks).value_or(blocks)};
  }
  return longest;
}

// A new crew follows each change of plan, so that no task of an orphaned block or a removed job lives on.
void HeadLane::work(const std::stop_token& stop) {
  pg::Session session(run_.database, stop);
  while (!stop.stop_requested()) {
    const uint64_t planned_at = run_.board.replan.count();
    Outstanding outstanding;
    const std::unique_ptr<Executor> crew = executor_for(start_afresh(session), outstanding);
    crew->start();
    for (uint64_t heard = news_.count(); run_.board.replan.count() == planned_at && !stop.stop_requested();
         heard = news_.count()) {
      offer_new_blocks(*crew);
      collect_dead(*crew);
      for (const Assignment& one : crew->assignments) publish(*crew, one.job, session, stop);
      news_.wait(heard, lane_tick, stop);
    }
  }
}

std::unique_ptr<Executor> HeadLane::executor_for(std::vector<Assignment> assignments,
                                                 Outstanding& outstanding) {
  if (run_.options.broker != nullptr) {
    const BrokerExecutor::Terms terms{Lane::head, std::bind_front(&HeadLane::note_stored, this),
                                      [this](const Job&, BlockRange) { run_.board.replan.notify(); }};
    return std::make_unique<BrokerExecutor>(run_, std::move(assignments), terms, outstanding);
  }
  const LocalExecutor::Terms terms{Lane::head, SIZE_MAX, 1, storing(run_.chain()),
                                   std::bind_front(&HeadLane::settle, this)};
  return std::make_unique<LocalExecutor>(run_, std::move(assignments), terms);
}

std::vector<Assignment> HeadLane::start_afresh(pg::Session& session) {
  std::vector<Assignment> assignments;
  for (const Job& job : run_.board.jobs()) {
    if (!job.follows()) continue;
    if (job.factory && state_.lock()->fork) job.factory->refresh(session, run_.chain());
    assignments.push_back({job});
  }
  const auto state = state_.lock();
  const BlockNumber fork = std::exchange(state->fork, std::nullopt).value_or(max_block);
  if (state->offered_to) state->offered_to = std::min(*state->offered_to, fork - 1);
  std::map<JobKey, Share> kept;
  for (const Assignment& one : assignments) {
    const Share& old = state->shares[one.job.key()];
    Share& share = kept[one.job.key()] = {.unstored = old.unstored, .waits = old.waits};
    share.unstored.remove(BlockRange{fork, max_block});
    share.forget_stored_waits();
  }
  state->shares = std::move(kept);
  return assignments;
}

void HeadLane::offer_new_blocks(const Executor& crew) {
  const auto state = state_.lock();
  if (!state->offered_to || state->fork || state->target <= *state->offered_to) return;
  for (const Assignment& one : crew.assignments) {
    const BlockRange fresh{*state->offered_to + 1, state->target};
    state->shares[one.job.key()].unstored.add(fresh.within(one.job.blocks.ranges().back()));
  }
  state->offered_to = state->target;
}

void HeadLane::publish(Executor& crew, const Job& job, pg::Session& session, const std::stop_token& stop) {
  const BlockRange unstored = state_.lock()->shares[job.key()].unstored.span();
  // While the parent's history is unread, that long work is left to the backfill.
  if (job.factory && !unstored.empty() && job.reach() + 1 >= unstored.from && job.reach() < unstored.to &&
      job.factory->refresh(session, run_.chain())) {
    return run_.board.replan.notify();
  }
  const BlockNumber reach = job.reach();
  const auto state = state_.lock();
  Share& share = state->shares[job.key()];
  RangeSet unpublished = share.unstored;
  unpublished.remove(share.published);
  // Those that have died rest a while, but new ones do not wait for them.
  if (Clock::now() < share.resting_until) unpublished.remove(share.dead);
  for (BlockRange blocks; share.published.block_count() < most_published_blocks(*job.stream) &&
                          !(blocks = next_task(unpublished, reach, *job.stream)).empty();) {
    crew.publish(job, blocks, stop);
    unpublished.remove(blocks);
    share.published.add(blocks);
    if (std::ranges::none_of(share.waits,
                             [&](const auto& wait) { return wait.second.within(blocks) == blocks; }))
      share.waits.emplace_back(Clock::now(), blocks);
  }
}

void HeadLane::collect_dead(Executor& crew) {
  for (const DeadTask& dead : crew.take_dead()) {
    const Job& job = crew.assignment_for(dead.task).job;
    run_.metrics.died(job, dead);
    const auto state = state_.lock();
    Share& share = state->shares[job.key()];
    log::write(share.dead.empty() ? log::Level::error : log::Level::debug,
               fmt::format("cannot fetch blocks {} for now: {}", to_string(dead.task.blocks), dead.reason));
    share.published.remove(dead.task.blocks);
    share.dead.add(dead.task.blocks);
    if (Clock::now() >= share.resting_until)
      share.resting_until = Clock::now() + backoff(1s, share.deaths++, 60s);
  }
}

void HeadLane::settle(const Job& job, Delivery& delivery, const store::WriteResult& result,
                      std::optional<RpcId> endpoint) {
  if (result.outcome != store::WriteResult::Outcome::stored) {
    // The tracker is likely to find a reorg. If it does not, the orphans are among older blocks, which a new
    // plan of the backfill removes.
    Task again = delivery.task();
    again.avoid(endpoint.value_or(0));
    if (again.failed_on.size() >= forks_until_replanning) run_.board.replan.notify();
    return delivery.retry({again}, wait_after_fork);
  }
  note_stored(job, delivery.task().blocks);
  delivery.ack();
}

void HeadLane::note_stored(const Job& job, BlockRange blocks) {
  const auto state = state_.lock();
  Share& share = state->shares[job.key()];
  for (RangeSet* const set : {&share.unstored, &share.published, &share.dead}) set->remove(blocks);
  if (share.dead.empty()) share.deaths = 0;
  share.forget_stored_waits();
  news_.notify();
}

}  // namespace ethidx::sync
