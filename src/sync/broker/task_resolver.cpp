#include "task_resolver.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::sync {
namespace {

constexpr auto wait_for_block = 300ms;
constexpr auto rest_of_stray = 100ms;
// The node of a foreign publisher may be a little ahead of the endpoints.
constexpr int64_t believable_lead_of_publisher = 1000;
constexpr int most_waits_for_head = 5;
constexpr auto wait_for_head = 2s;

}  // namespace

std::shared_ptr<const Assignment> TaskResolver::take_up(Delivery& delivery, ChainSource& source,
                                                        const std::stop_token& stop) {
  const Task& task = delivery.task();
  std::unique_lock lock(mutex_);
  if (task.chain_id != run_.chain().id) return turn_away(delivery), nullptr;
  std::optional<Brief> brief = session_.run([&](pg::Connection& db) { return read_brief(db, task); });
  if (!brief) {
    delivery.dead_letter(fmt::format("{} has no stream '{}'", run_.chain().name, printable(task.stream, 60)));
    return nullptr;
  }
  const Job& job = brief->assignment.job;
  if (task.is_foreign && !admit_foreign(delivery, *brief, source, stop)) return nullptr;
  // It has outlived its plan, as when its stream was edited. What a follower wants is recorded a moment late.
  if (!brief->chain.is_followed && !brief->wanted.empty() && !brief->wanted.overlaps(task.blocks))
    return delivery.ack(), nullptr;
  if (!skip_covered(delivery, brief->missing) || !stay_behind_parent(delivery, job)) return nullptr;
  lock.unlock();

  const BlockNumber last = brief->chain.is_followed ? max_block : task.blocks.to;
  lookout_.expect({task.blocks.from, last}, brief->wanted.span());
  if (!lookout_.find(task.blocks.from, job.levels.most, task.failed_on, source, stop)) {
    delivery.retry({task}, wait_for_block);
    return nullptr;
  }
  run_.canonical.take_tip({std::max(brief->chain.head, task.blocks.to), brief->chain.finalized});
  return std::make_shared<Assignment>(std::move(brief->assignment));
}

void TaskResolver::turn_away(Delivery& delivery) {
  const ChainId id = delivery.task().chain_id;
  if (!other_chains_.contains(id)) {
    for (const Chain& chain : session_.run(store::stored_chains)) other_chains_.insert(chain.id);
  }
  if (!other_chains_.contains(id))
    return delivery.dead_letter(
        fmt::format("the database has no chain {}; a run on it stores its endpoints", id));
  // Dropped, it is at the front again. If nobody takes it there, it must not hide the tasks behind it.
  if (delivery.redelivered()) delivery.retry({delivery.task()}, rest_of_stray);
}

std::optional<TaskResolver::Brief> TaskResolver::read_brief(pg::Connection& db, const Task& task) {
  std::optional<store::Want> want = store::want_for(db, task);
  if (!want && task.stream == "all") want = {store::register_stream(db, {0, task.chain_id, task.stream})};
  if (!want) return std::nullopt;

  Brief brief{assignment_for(db, want->stream_id, task), want->blocks,
              store::chain_record(db, task.chain_id)};
  Job& job = brief.assignment.job;
  job.joins_transactions = want->has_transactions;
  brief.missing = store::uncovered_blocks(db, want->stream_id, task.code, {task.blocks}, job.levels.least);
  brief.assignment.reusable = find_reusable(db, job, task.blocks, streams_);
  brief.assignment.suspects = suspects_of(job, store::suspect_ranges(db, task.chain_id, task.blocks));
  brief.assignment.others_may_serve = brief.chain.has_endpoints_elsewhere;
  return brief;
}

const Assignment& TaskResolver::assignment_for(pg::Connection& db, StreamId stream_id, const Task& task) {
  if (std::ranges::count(streams_, stream_id, &Stream::id) == 0)
    streams_ = store::load_streams(db, task.chain_id);
  const Stream& stream = *std::ranges::find(streams_, stream_id, &Stream::id);
  const LevelBounds levels = task.levels.value_or(level_bounds(stream, std::nullopt));
  const AssignmentKey key{{stream_id, task.code}, levels.least, levels.most, levels.cross_checked};
  if (!assignments_.contains(key)) assignments_[key] = {{stream, task.code, {all_blocks}, levels}};
  return assignments_[key];
}

// From now on its blocks are wanted, so that they show as a gap should the task be lost.
bool TaskResolver::admit_foreign(Delivery& delivery, Brief& brief, ChainSource& source,
                                 const std::stop_token& stop) {
  Task task = delivery.task();
  if (is_aptos(task.chain_id) &&
      (task.code != TaskCode::events || brief.assignment.job.levels.least != Verification::checked))
    return delivery.dead_letter("on Aptos there are only events, at the level checked"), false;
  const store::ChainRecord& chain = brief.chain;
  if (task.blocks.to > chain.finalized && !chain.is_followed) {
    try {
      catch_up_with_chain(task.blocks.to, source, stop);
    } catch (const pg::DatabaseError&) {
      throw;
    } catch (const Error& error) {
      ++task.attempts <= most_waits_for_head ? delivery.retry({task}, wait_for_head)
                                             : delivery.dead_letter(error.what());
      return false;
    }
    brief = session_.run([&](pg::Connection& db) { return read_brief(db, task); }).value_or(brief);
  }
  if (task.blocks.to > chain.head) {
    const bool may_come =
        task.blocks.to - chain.head <= believable_lead_of_publisher && ++task.attempts <= most_waits_for_head;
    may_come ? delivery.retry({task}, wait_for_head)
             : delivery.dead_letter(fmt::format("it ends past the head, which is block {}", chain.head));
    return false;
  }
  const StreamId stream_id = brief.assignment.job.stream->id;
  session_.run([&](pg::Connection& db) { store::add_wanted(db, stream_id, task.code, task.blocks); });
  brief.wanted.add(task.blocks);
  return true;
}

// With no follower, nothing else would notice a reorg of the blocks that earlier tasks have stored.
void TaskResolver::catch_up_with_chain(BlockNumber needed, ChainSource& source, const std::stop_token& stop) {
  lookout_.find(needed, Verification::checked, {}, source, stop);
  const chain::Tip tip = run_.canonical.survey(needed);
  run_.canonical.take_tip(tip);
  if (!is_aptos(run_.chain().id)) {
    run_.canonical.require_final_blocks(tip.head);
    run_.canonical.reconcile(false);
    run_.canonical.anchor({tip.finalized, tip.head});
  }
  session_.run([&](pg::Connection& db) { store::record_head(db, run_.chain().id, tip.head, tip.finalized); });
}

// A planner publishes only gaps. So where its task meets coverage, another copy has been at work and goes on
// from there, and this one ends: two that went on side by side would fetch everything twice.
bool TaskResolver::skip_covered(Delivery& delivery, const RangeSet& missing) {
  const Task& task = delivery.task();
  const std::optional<BlockRange> gap = missing.first_within(task.blocks);
  if (gap == task.blocks) return true;
  if (!gap || (!task.is_foreign && gap->from > task.blocks.from)) return delivery.ack(), false;
  std::vector<Task> parts{task.narrowed_to(*gap)};
  if (task.is_foreign && gap->to < missing.span().to)
    parts.push_back(task.narrowed_to({gap->to + 1, missing.span().to}));
  return delivery.retry(std::move(parts), 0s), false;
}

bool TaskResolver::stay_behind_parent(Delivery& delivery, const Job& job) {
  if (!job.factory) return true;
  job.factory->refresh(session_, run_.chain());
  const Task& task = delivery.task();
  const BlockNumber reach = job.reach();
  if (reach >= task.blocks.from) return delivery.keep_first(reach - task.blocks.from + 1), true;
  // Children were taken back, so the planner starts afresh.
  if (!task.is_foreign) return delivery.ack(), false;
  delivery.dead_letter(fmt::format("the announcements of its factory are stored only up to block {}", reach));
  return false;
}

}  // namespace ethidx::sync
