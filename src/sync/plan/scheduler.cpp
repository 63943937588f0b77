#include "scheduler.hpp"

#include "sharing.hpp"

namespace ethidx::sync {
namespace {

constexpr auto setbacks_remembered_for = 10min;

constexpr int64_t most_trailing_task_blocks = 64;

RangeSet without(RangeSet blocks, const RangeSet& others) {
  blocks.remove(others);
  return blocks;
}

RangeSet from_on(BlockNumber first) {
  return {{first, max_block}};
}

}  // namespace

Task ScheduledTask::message() const {
  Task task = jobs.front()->task_for(blocks);
  task.levels = jobs.front()->levels;
  task.ticket = ticket;
  for (size_t i = 1; i < jobs.size(); ++i) task.other_streams.push_back(jobs[i]->stream->name);
  return task;
}

// An Aptos handle's fetch costs by its events, however many versions it spans.
int64_t Scheduler::JobState::head_task_blocks() const {
  return job->stream->is_handle() ? max_block : family_of(job->stream->chain_id).most_head_task_blocks;
}

BlockRange Scheduler::JobState::head_window(BlockNumber target) const {
  return {std::max<BlockNumber>(0, target + 1 - head_window_tasks * head_task_blocks()), target};
}

RangeSet Scheduler::JobState::at_head(BlockNumber target) const {
  return new_blocks.within({head_window(target)});
}

void Scheduler::JobState::forget_stored_arrivals() {
  new_blocks = new_blocks.within(missing);
  std::erase_if(arrivals, [this](const Holdup& arrival) { return !new_blocks.overlaps(arrival.blocks); });
  if (new_blocks.empty()) head_deaths = 0;
}

Scheduler::JobState* Scheduler::find(JobKey job) {
  const auto place = places_.find(job);
  return place == places_.end() ? nullptr : &states_[place->second];
}

void Scheduler::begin_reading() {
  needs_reading_ = false;
  rolled_back_during_reading_ = max_block;
  for (JobState& state : states_) {
    state.stored_during_reading = {};
    state.refused_before_reading.add(std::exchange(state.refused, {}));
  }
}

void Scheduler::finish_reading(std::vector<Reading> readings, BlockNumber priority_from, Instant now) {
  std::map<JobKey, const Job*> fresh;
  for (const Reading& reading : readings) fresh[reading.job->key()] = reading.job.get();
  cancel_if([&](const OpenTask& task) {
    return std::ranges::any_of(task.left, [&](const auto& part) {
      const auto edited = fresh.find(part.first);
      if (part.second.empty()) return false;
      if (edited == fresh.end()) return true;
      const Job& job = *edited->second;
      const Job& before = *find(part.first)->job;
      return job.levels != before.levels || job.joins_transactions != before.joins_transactions ||
             !without(part.second, job.blocks).empty();
    });
  });

  // A follower starts with the block that is its target then. A job that is added later starts after the
  // target.
  const BlockNumber before_new_blocks = has_read_ ? target_ : first_target_.value_or(0) - 1;
  std::vector<JobState> states;
  for (Reading& reading : readings) {
    JobState* const known = find(reading.job->key());
    JobState& state = states.emplace_back(known != nullptr ? std::move(*known) : JobState());
    if (!state.job || !state.job->follows()) state.arrived_to = std::min(before_new_blocks, target_);
    adopt(state, std::move(reading), now);
  }
  states_ = std::move(states);
  has_read_ = true;
  priority_from_ = priority_from;

  places_.clear();
  for (size_t i = 0; i < states_.size(); ++i) places_[states_[i].job->key()] = i;
  for (const Lane lane : {Lane::head, Lane::backfill}) {
    const std::vector<size_t> classes = sharing_classes(jobs(), lane);
    for (size_t i = 0; i < states_.size(); ++i) states_[i].sharing_class[lane] = classes[i];
  }
}

void Scheduler::adopt(JobState& state, Reading reading, Instant now) {
  RangeSet& missing = reading.missing;
  if (rolled_back_during_reading_ < max_block)
    missing.add(reading.job->blocks.within(from_on(rolled_back_during_reading_)));
  missing.remove(state.stored_during_reading);
  // Counting these as setbacks ends a loop in which every write is undone again.
  const bool is_same_job = state.job && state.job->levels == reading.job->levels;
  const RangeSet lost = is_same_job ? without(missing.within(state.job->blocks), state.missing) : RangeSet();

  state.job = std::move(reading.job);
  state.reach = state.job->reach();
  state.missing = std::move(missing);
  state.dead = state.dead.within(state.missing);
  state.refused_before_reading = {};
  state.unshared = {};
  for (const ReusedCoverage& stored : state.job->reusable) state.unshared.add(stored.blocks);
  if (!state.job->follows()) state.new_blocks = {};
  state.forget_stored_arrivals();
  note_arrivals(state, now);
  set_back(state, without(lost, state.issued), now);
}

void Scheduler::advance(BlockNumber head, BlockNumber target, Instant now) {
  head_ = head;
  target_ = target;
  if (!first_target_) first_target_ = target;
  for (JobState& state : states_) note_arrivals(state, now);
}

void Scheduler::set_reach(JobKey job, BlockNumber reach, Instant now) {
  JobState* const state = find(job);
  if (state == nullptr) return;
  state->reach = reach;
  note_arrivals(*state, now);
}

void Scheduler::note_arrivals(JobState& state, Instant now) {
  const BlockRange arrived{state.arrived_to + 1, std::min(target_, state.reach)};
  if (!follows_ || !state.job->follows() || arrived.empty()) return;
  state.arrived_to = arrived.to;
  const RangeSet blocks = state.missing.within({arrived.within(state.head_window(target_))});
  if (blocks.empty()) return;
  state.new_blocks.add(blocks);
  state.arrivals.push_back({now, blocks.span()});
}

void Scheduler::roll_back(BlockNumber from) {
  const RangeSet removed = from_on(from);
  cancel_if([&](const OpenTask& task) {
    return std::ranges::any_of(task.left, [&](const auto& part) {
      return part.second.overlaps({from, max_block});
    });
  });
  rolled_back_during_reading_ = std::min(rolled_back_during_reading_, from);
  head_ = std::min(head_, from - 1);
  target_ = std::min(target_, from - 1);
  for (JobState& state : states_) {
    state.missing.add(state.job->blocks.within(removed));
    state.arrived_to = std::min(state.arrived_to, from - 1);
    // They are other blocks now, and what went wrong with the old ones says nothing of them.
    for (RangeSet* const set : {&state.dead, &state.unshared, &state.refused, &state.refused_before_reading,
                                &state.stored_during_reading, &state.new_blocks})
      set->remove(removed);
    for (RangeSet& set : state.setbacks) set.remove(removed);
    for (auto& [until, set] : state.resting) set.remove(removed);
    for (Holdup& arrival : state.arrivals) arrival.blocks = arrival.blocks.within({0, from - 1});
    state.forget_stored_arrivals();
  }
}

void Scheduler::cancel_if(const std::function<bool(const OpenTask&)>& is_touched) {
  std::erase_if(open_, [&](const auto& entry) {
    if (!is_touched(entry.second)) return false;
    for (const auto& [job, blocks] : entry.second.left) {
      if (JobState* const state = find(job)) state->issued.remove(blocks);
    }
    ended_.push_back(entry.first);
    return true;
  });
}

std::optional<Lane> Scheduler::settle(Ticket ticket, JobState* state, const RangeSet& blocks) {
  const auto task = open_.find(ticket);
  if (task == open_.end() || state == nullptr) return std::nullopt;
  auto& [lane, left] = task->second;
  const Lane own_lane = lane;
  RangeSet& own = left[state->job->key()];
  state->issued.remove(blocks.within(own));
  own.remove(blocks);
  if (own.empty()) left.erase(state->job->key());
  if (left.empty()) {
    open_.erase(task);
    ended_.push_back(ticket);
  }
  return own_lane;
}

void Scheduler::note_stored(Ticket ticket, JobKey job, const RangeSet& blocks) {
  JobState* const state = find(job);
  if (!settle(ticket, state, blocks)) return;
  state->missing.remove(blocks);
  state->stored_during_reading.add(blocks);
  state->forget_stored_arrivals();
}

void Scheduler::note_refused(Ticket ticket, JobKey job, const RangeSet& blocks, Instant now) {
  JobState* const state = find(job);
  const std::optional<Lane> lane = blocks.empty() ? std::nullopt : settle(ticket, state, blocks);
  if (!lane) return;
  needs_reading_ = true;
  // A reading may take long, and new blocks must not wait for it.
  if (lane == Lane::backfill) state->refused.add(blocks);
  set_back(*state, blocks, now);
}

bool Scheduler::note_dead(Ticket ticket, JobKey job, BlockRange blocks, Instant now) {
  JobState* const state = find(job);
  if (!settle(ticket, state, {blocks})) return false;
  mark_dead(*state, {blocks}, now);
  return true;
}

void Scheduler::mark_dead(JobState& state, const RangeSet& blocks, Instant now) {
  const RangeSet at_head = blocks.within(state.at_head(target_));
  state.dead.add(without(blocks, at_head));
  if (at_head.empty()) return;
  // The blocks that die while others rest share that rest, and count as one death with them.
  const bool joins_others =
      state.head_deaths > 0 && !state.resting.empty() && state.resting.rbegin()->first > now;
  state.resting.emplace(
      joins_others ? state.resting.rbegin()->first : now + backoff(1s, state.head_deaths++, 60s), at_head);
}

void Scheduler::set_back(JobState& state, RangeSet blocks, Instant now) {
  if (blocks.empty()) return;
  if (now - std::exchange(state.last_setback_at, now) > setbacks_remembered_for) state.setbacks.clear();
  state.setbacks.resize(most_setbacks - 1);
  for (size_t earlier = 0; earlier < state.setbacks.size() && !blocks.empty(); ++earlier) {
    const RangeSet at_this_count = without(blocks, state.setbacks[earlier]);
    if (at_this_count.empty()) continue;
    state.setbacks[earlier].add(at_this_count);
    state.resting.emplace(now + backoff(50ms, static_cast<int>(earlier), 1s), at_this_count);
    blocks.remove(at_this_count);
  }

  for (RangeSet& set : state.setbacks) set.remove(blocks);
  mark_dead(state, blocks, now);
  for (const BlockRange range : blocks.ranges()) {
    const std::string reason = fmt::format(
        "they were fetched {} times, and each answer was in doubt or did not fit the stored blocks",
        most_setbacks);
    given_up_.emplace_back(state.job, DeadTask{state.job->task_for(range), reason});
  }
}

void Scheduler::revive(JobKey job, const RangeSet& blocks) {
  JobState* const state = find(job);
  if (state == nullptr) return;
  state->dead.remove(blocks);
  for (auto& [until, set] : state->resting) set.remove(blocks);
}

void Scheduler::give_up(const std::string& reason) {
  cancel_if([](const OpenTask& task) { return task.lane == Lane::backfill; });
  for (JobState& state : states_) {
    const RangeSet blocks = backlog_of(state);
    state.dead.add(blocks);
    for (const BlockRange range : blocks.ranges())
      given_up_.emplace_back(state.job, DeadTask{state.job->task_for(range), reason});
  }
}

void Scheduler::revive_when_idle(Instant now) {
  if (!is_backfill_idle()) return;
  if (std::ranges::all_of(states_, &RangeSet::empty, &JobState::dead)) {
    revivals_ = 0;
    revival_at_.reset();
  } else if (!revival_at_) {
    revival_at_ = now + backoff(5s, revivals_++, 10min);
  } else if (now >= *revival_at_) {
    revival_at_.reset();
    for (JobState& state : states_) state.dead = {};
  }
}

RangeSet Scheduler::backlog_of(const JobState& state) const {
  const BlockNumber last = follows_ && state.job->follows() ? std::min(state.arrived_to, target_) : head_;
  return without(without(state.missing.within({{0, last}}), state.at_head(target_)), state.dead);
}

RangeSet Scheduler::due(const JobState& state, Lane lane, Instant now) const {
  RangeSet blocks = lane == Lane::head ? state.at_head(target_) : backlog_of(state);
  if (blocks.empty()) return blocks;
  if (lane == Lane::head) {
    // A handle's new versions cost one request however long they wait. Tasks that fail must not pile up for
    // ever.
    const int64_t out = state.issued.within(state.new_blocks).block_count();
    if (out >= (state.job->stream->is_handle() ? 1 : head_window_tasks * state.head_task_blocks())) return {};
  }
  blocks.remove(from_on(state.reach + 1));
  for (const RangeSet* const set : {&state.issued, &state.refused, &state.refused_before_reading})
    blocks.remove(*set);
  for (auto rest = state.resting.upper_bound(now); rest != state.resting.end(); ++rest)
    blocks.remove(rest->second);
  return blocks;
}

std::optional<BlockRange> Scheduler::first_due(JobState& state, Lane lane, Instant now) const {
  state.resting.erase(state.resting.begin(), state.resting.upper_bound(now));
  const RangeSet blocks = due(state, lane, now);
  if (blocks.empty()) return std::nullopt;
  if (lane == Lane::backfill) {
    const std::optional<BlockRange> recent = blocks.first_within({priority_from_, max_block});
    return recent ? recent : blocks.first_within(all_blocks);
  }
  // When the lane is behind, readers want the newest blocks and projections the oldest, so they take turns.
  // A target far below the head moves in long steps, and nobody waits on the seconds that a longer task
  // takes.
  const int64_t size =
      std::max(state.head_task_blocks(), std::min(head_ - target_, most_trailing_task_blocks));
  const BlockRange oldest = blocks.ranges().front().first(size);
  const BlockRange newest = blocks.ranges().back().within({blocks.span().to - size + 1, max_block});
  const bool takes_oldest = std::exchange(state.takes_oldest, !state.takes_oldest && oldest != newest);
  return takes_oldest ? oldest : newest;
}

std::optional<ScheduledTask> Scheduler::next_task(
    Lane lane, Instant now, const std::function<int64_t(const JobGroup&)>& most_blocks) {
  if (follows_ && lane == Lane::backfill) revive_when_idle(now);
  size_t& turn = next_turn_[lane];
  for (size_t tried = 0; tried < states_.size(); ++tried) {
    JobState& state = states_[turn++ % states_.size()];
    if (const std::optional<BlockRange> blocks = first_due(state, lane, now))
      return issue(state, lane, *blocks, now, most_blocks);
  }
  return std::nullopt;
}

ScheduledTask Scheduler::issue(JobState& first, Lane lane, BlockRange blocks, Instant now,
                               const std::function<int64_t(const JobGroup&)>& most_blocks) {
  std::vector<JobState*> members{&first};
  const bool may_share = !first.unshared.contains(blocks.from);
  for (JobState& other : states_) {
    if (!may_share || &other == &first || other.sharing_class.at(lane) != first.sharing_class.at(lane))
      continue;
    const std::optional<BlockRange> common =
        without(due(other, lane, now), other.unshared).first_within(blocks);
    if (!common) continue;
    // If its blocks begin later, the task ends there, so that the next one can be shared.
    if (common->from == blocks.from) members.push_back(&other);
    blocks.to = common->from == blocks.from ? common->to : common->from - 1;
  }
  if (const auto reused = first.unshared.first_within(blocks))
    blocks.to = may_share ? reused->from - 1 : reused->to;

  // The order of the jobs is the same for each task, whichever one's turn it is.
  std::ranges::sort(members);
  ScheduledTask task{++last_ticket_, {}, blocks};
  for (const JobState* const member : members) task.jobs.push_back(member->job);
  if (lane == Lane::backfill && !first.job->stream->is_handle())
    task.blocks = blocks.first(most_blocks(task.jobs));
  OpenTask& open = open_[task.ticket] = {lane};
  for (JobState* const member : members) {
    member->issued.add(task.blocks);
    open.left[member->job->key()] = {task.blocks};
  }
  return task;
}

JobGroup Scheduler::jobs() const {
  JobGroup all;
  std::ranges::transform(states_, std::back_inserter(all), &JobState::job);
  return all;
}

bool Scheduler::is_backfill_idle() const {
  return std::ranges::none_of(open_, [](const auto& task) { return task.second.lane == Lane::backfill; }) &&
         std::ranges::none_of(states_, [this](const JobState& state) {
           return without(backlog_of(state), state.issued).overlaps({0, state.reach});
         });
}

std::vector<RangeSet> Scheduler::backlog() const {
  std::vector<RangeSet> all;
  std::ranges::transform(states_, std::back_inserter(all), std::bind_front(&Scheduler::backlog_of, this));
  return all;
}

std::optional<Scheduler::Holdup> Scheduler::holdup() const {
  std::optional<Holdup> longest;
  for (const JobState& state : states_) {
    if (state.arrivals.empty() || (longest && longest->since <= state.arrivals.front().since)) continue;
    const Holdup& oldest = state.arrivals.front();
    longest = {oldest.since, state.new_blocks.first_within(oldest.blocks).value_or(oldest.blocks)};
  }
  return longest;
}

}  // namespace ethidx::sync
