#include "task_resolver.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "plan/fetch_plan.hpp"

namespace ethidx::sync {
namespace {

constexpr auto wait_for_block = 300ms;
constexpr auto rest_of_stray = 100ms;
// The node of a foreign publisher may be a little ahead of the endpoints.
constexpr int64_t believable_lead_of_publisher = 1000;
constexpr int most_waits_for_head = 5;
constexpr auto wait_for_head = 2s;

/// Why no worker could do the task, if none could. Only another program publishes such a one.
std::optional<std::string> fault_in(const Task& task) {
  const store::Dataset* const dataset = store::find_dataset(task.chain_id, task.code);
  const bool needs_proof = task.levels && task.levels->most != Verification::checked;
  if (!family_of(task.chain_id).has_proofs && (dataset == nullptr || needs_proof))
    return "on Aptos there are only events, at the level checked";
  if (dataset == nullptr) return fmt::format("the task code '{}' is unknown", to_string(task.code));
  if (!dataset->table.takes_filter && task.stream != "all")
    return fmt::format("the task {} takes no filter, so its stream is all", to_string(task.code));
  return std::nullopt;
}

}  // namespace

ResolvedTask TaskResolver::resolve(Delivery& delivery, ChainSource& source, const std::stop_token& stop) {
  const Task& task = delivery.task();
  std::unique_lock lock(mutex_);
  if (task.chain_id != run_.chain().id) return turn_away(delivery), ResolvedTask();
  if (const std::optional<std::string> fault = fault_in(task))
    return delivery.dead_letter(*fault), ResolvedTask();

  std::optional<StreamState> state = read_stream(task);
  JobGroup jobs;
  if (!task.other_streams.empty() && !add_other_streams(delivery, state.value_or(StreamState()), jobs))
    return {};
  if (!state) {
    delivery.dead_letter(fmt::format("{} has no stream '{}'", run_.chain().name, printable(task.stream, 60)));
    return {};
  }
  store::ChainRecord chain = read_chain();
  if (task.is_foreign && !admit_foreign(delivery, *state, chain, source, stop)) return {};
  // It has outlived its plan, as when its stream was edited. What a follower wants is recorded a moment late.
  if (!chain.is_followed && !state->wanted.empty() && !state->wanted.overlaps(task.blocks))
    return delivery.ack(), ResolvedTask();
  if (!skip_covered(delivery, state->missing) || !stay_behind_parent(delivery, *state->job)) return {};
  lock.unlock();

  poller_.expect({task.blocks.from, chain.is_followed ? max_block : task.blocks.to}, state->wanted.span());
  if (!poller_.find(task.blocks.from, state->job->levels.most, task.failed_on, source, stop)) {
    delivery.retry({task}, wait_for_block);
    return {};
  }
  run_.canonical.take_tip({std::max(chain.head, task.blocks.to), chain.finalized});
  jobs.insert(jobs.begin(), state->job);
  return {.jobs = std::move(jobs), .others_may_serve = chain.has_endpoints_elsewhere};
}

// Streams that no longer lack the same blocks, as after an edit, go on as a task each.
bool TaskResolver::add_other_streams(Delivery& delivery, const StreamState& first, JobGroup& jobs) {
  const Task& task = delivery.task();
  const auto can_share = [&](const StreamState& state) {
    return state.job && !state.job->factory && state.job->dataset->table.shares_fetches &&
           state.missing == first.missing;
  };
  bool is_shared = can_share(first);
  for (size_t i = 0; is_shared && i < task.other_streams.size(); ++i) {
    const StreamState other = read_stream(task.for_stream(task.other_streams[i])).value_or(StreamState());
    is_shared = can_share(other);
    jobs.push_back(other.job);
  }
  if (is_shared) return true;
  std::vector<Task> alone;
  for (std::string& stream : task.streams()) alone.push_back(task.for_stream(std::move(stream)));
  return delivery.retry(std::move(alone), 0s), false;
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

std::optional<TaskResolver::StreamState> TaskResolver::read_stream(const Task& task) {
  return session_.run([&](pg::Connection& db) -> std::optional<StreamState> {
    std::optional<store::Want> want = store::want_for(db, task);
    if (!want && task.stream == "all") want = {store::register_stream(db, {0, task.chain_id, task.stream})};
    if (!want) return std::nullopt;

    const auto job = std::make_shared<Job>(job_for(db, want->stream_id, task));
    job->joins_transactions = want->has_transactions;
    read_circumstances(db, *job, task.blocks, store::suspect_ranges(db, task.chain_id, task.blocks),
                       streams_);
    return StreamState{
        job, want->blocks,
        store::missing_blocks(db, want->stream_id, task.code, {task.blocks}, job->levels.least)};
  });
}

Job TaskResolver::job_for(pg::Connection& db, StreamId stream_id, const Task& task) {
  if (std::ranges::count(streams_, stream_id, &Stream::id) == 0)
    streams_ = store::load_streams(db, task.chain_id);
  const Stream& stream = *std::ranges::find(streams_, stream_id, &Stream::id);
  const LevelBounds levels = task.levels.value_or(level_bounds(stream, task.code, std::nullopt));
  return jobs_
      .try_emplace({{stream_id, task.code}, levels.least, levels.most, levels.cross_checked}, stream,
                   task.code, RangeSet{all_blocks}, levels)
      .first->second;
}

store::ChainRecord TaskResolver::read_chain() {
  return session_.run([&](pg::Connection& db) { return store::chain_record(db, run_.chain().id); });
}

// From now on its blocks are wanted, so that they show as a gap should the task be lost.
bool TaskResolver::admit_foreign(Delivery& delivery, StreamState& state, store::ChainRecord& chain,
                                 ChainSource& source, const std::stop_token& stop) {
  Task task = delivery.task();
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
    state = read_stream(task).value_or(state);
    chain = read_chain();
  }
  if (task.blocks.to > chain.head) {
    const bool may_come =
        task.blocks.to - chain.head <= believable_lead_of_publisher && ++task.attempts <= most_waits_for_head;
    may_come ? delivery.retry({task}, wait_for_head)
             : delivery.dead_letter(fmt::format("it ends past the head, which is block {}", chain.head));
    return false;
  }
  const StreamId stream_id = state.job->stream->id;
  session_.run([&](pg::Connection& db) { store::add_wanted(db, stream_id, task.code, task.blocks); });
  state.wanted.add(task.blocks);
  return true;
}

// With no follower, nothing else would notice a reorg of the blocks that earlier tasks have stored.
void TaskResolver::catch_up_with_chain(BlockNumber needed, ChainSource& source, const std::stop_token& stop) {
  poller_.find(needed, Verification::checked, {}, source, stop);
  const chain::Tip tip = run_.canonical.survey(needed);
  run_.canonical.take_tip(tip);
  if (family_of(run_.chain().id).has_forks) {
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
