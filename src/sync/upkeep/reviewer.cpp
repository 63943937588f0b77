#include "reviewer.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/endpoints/answers.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"
#include "plan/fetch_plan.hpp"
#include "plan/sharing.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_long_samples = 5min;
constexpr auto between_tries_of_second_endpoint = 30s;
constexpr auto between_looks_at_neglected = 10s;
// A backfill's slices start small, so even an endpoint with no limit has taken this many searches.
constexpr int64_t fewest_searches = 4;
// A second endpoint that cannot search by account reads each block that it is asked about.
constexpr int64_t most_blocks_read_for_a_check = 200;
constexpr int64_t blocks_worth_a_log_line = 1000;

std::optional<RpcId> only_source(const store::UnconfirmedBlocks& blocks) {
  return blocks.sources.size() == 1 ? std::optional(blocks.sources.front()) : std::nullopt;
}

}  // namespace

JobGroup Reviewer::cross_checked_jobs() const {
  JobGroup jobs;
  for (Job& job : run_.board.jobs()) {
    if (job.levels.cross_checked) jobs.push_back(std::make_shared<Job>(std::move(job)));
  }
  return jobs;
}

std::vector<Reviewer::Batch> Reviewer::batches_of(const JobGroup& jobs,
                                                  const std::function<RangeSet(const Job&)>& skipped) {
  const std::vector<size_t> for_few_blocks = sharing_classes(jobs, Lane::head);
  const std::vector<size_t> for_many_blocks = sharing_classes(jobs, Lane::backfill);
  std::vector<Batch> batches;
  std::multimap<size_t, size_t> by_class;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = *jobs[i];
    RangeSet blocks = job.blocks.within({{0, job.reach()}});
    blocks.remove(skipped(job));
    for (const store::UnconfirmedBlocks& own : session_.run([&](pg::Connection& db) {
           return store::unconfirmed_blocks(db, job.stream->id, job.task, blocks);
         })) {
      const bool are_few = own.blocks.block_count() <= family_of(run_.chain().id).most_head_task_blocks;
      const size_t sharing_class = (are_few ? for_few_blocks : for_many_blocks)[i];
      const auto [first, last] = by_class.equal_range(sharing_class);
      auto same = std::find_if(first, last, [&](const auto& entry) {
        const Batch& batch = batches[entry.second];
        return batch.blocks == own.blocks && batch.sources == own.sources && batch.level == own.level;
      });
      if (same == last) {
        same = by_class.emplace(sharing_class, batches.size());
        batches.push_back({own});
      }
      batches[same->second].jobs.push_back(jobs[i]);
    }
  }
  return batches;
}

int Reviewer::count_endpoints() const {
  return static_cast<int>(std::ranges::count_if(run_.endpoints.pool().snapshot(), endpoints::may_serve));
}

void Reviewer::review_all() {
  // First, since their rows may have been reused by the run's own streams.
  compare_neglected();
  const JobGroup jobs = cross_checked_jobs();
  // A second endpoint that has failed once gets another chance, before a sample has to do.
  compare_all(jobs);
  for (auto& [job, memory] : memories_) memory.put_off = {};
  compare_all(jobs);
  sample_all(jobs, max_block, true);
  run_.endpoints.save_lies(stop_);
}

void Reviewer::review_some(bool is_backfilling) {
  JobGroup jobs = cross_checked_jobs();
  compare_all(jobs);
  // A sample should be of the whole history, and newer blocks may yet get their second opinion.
  std::erase_if(jobs, [&](const auto& job) { return Clock::now() < memories_[job->key()].next_sample; });
  if (!is_backfilling || Clock::now() - began_ > between_long_samples)
    sample_all(jobs, count_endpoints() > 1 ? run_.tip().finalized : max_block, false);
  if (Clock::now() >= next_look_at_neglected_) compare_neglected();
  run_.endpoints.save_lies(stop_);
}

// Their rows are in the same table, where readers cannot tell them from the others.
void Reviewer::compare_neglected() {
  next_look_at_neglected_ = Clock::now() + between_looks_at_neglected;
  if (cross_checked_jobs().empty()) return;
  for (const JobKey& key :
       session_.run([&](pg::Connection& db) { return store::neglected_streams(db, run_.chain().id); })) {
    const auto job = std::make_shared<Job>(
        session_.run([&](pg::Connection& db) { return store::load_stream(db, key.first); }), key.second,
        RangeSet{all_blocks}, LevelBounds());
    if (job->factory) job->factory->refresh(session_, run_.chain());
    compare_all({job});
  }
}

void Reviewer::compare_all(const JobGroup& jobs) {
  const auto put_off = [this](const Job& job) {
    Memory& memory = memories_[job.key()];
    if (Clock::now() > memory.put_off_until) memory.put_off = {};
    return memory.put_off;
  };
  for (const Batch& batch : batches_of(jobs, put_off)) {
    // A change of provider alone is no reason to search the whole history again.
    if (count_endpoints() < 2 && !batch.source_has_lied) continue;
    RangeSet left = batch.blocks;
    run_.endpoints.pool().set_blocks(left.span());
    for (bool is_first = true; !left.empty(); is_first = false) {
      const BlockRange done = compare_first(batch, left.first_within(all_blocks).value());
      left.remove(done);
      Heartbeat::beat();
      if (is_first && left.block_count() > blocks_worth_a_log_line &&
          !memories_[batch.jobs.front()->key()].put_off.overlaps(done))
        log::info("comparing {} of {} with a second endpoint", counted(left.block_count(), "stored block"),
                  describe(batch.jobs));
    }
  }
}

/// Returns the blocks that it has dealt with.
BlockRange Reviewer::compare_first(const Batch& batch, BlockRange blocks) {
  const chain::Tip tip = run_.tip();
  const bool above_finality = blocks.from > tip.finalized;
  if (!above_finality) blocks.to = std::min(blocks.to, tip.finalized);
  const FetchPlan plan = plan_fetch(batch.jobs, blocks);
  if (plan.is_void) {
    confirm_equal_blocks(batch, {}, {blocks});
    return blocks;
  }

  int64_t width = blocks.size() / fewest_searches;
  for (const pool::Endpoint& endpoint : run_.endpoints.pool().snapshot()) {
    if (std::ranges::count(batch.sources, endpoint.id) > 0)
      width = std::min(width, endpoint.traffic->lock()->learned().range.value_or(width));
  }
  SliceSizer& sizer = memories_[batch.jobs.front()->key()].sizer;
  SliceSizer::Conditions conditions;
  Slice slice;
  FetchRequest request;
  Instant asked_at;
  FetchRequest kind = plan.request(blocks, tip);
  kind.may_read_every_block = blocks.size() <= most_blocks_read_for_a_check;
  const endpoints::Testimony second =
      check_.second_opinion(blocks, kind, batch.sources, width, [&](const pool::Lease& lease) {
        conditions = plan.conditions(lease);
        conditions.level = Verification::checked;
        conditions.blocks_left = blocks.size();
        conditions.above_finality = above_finality;
        slice = sizer.next_slice(conditions);
        request = plan.request(conditions, slice, lease.offer().blocks.first(slice.blocks), tip);
        request.may_read_every_block = kind.may_read_every_block;
        asked_at = Clock::now();
        return request;
      });
  if (second.givers.empty()) {
    // Endpoints that only have yet to get a new block cost no call, and are tried again at once.
    if (above_finality && request.blocks.empty()) return second.blocks;
    for (const auto& job : batch.jobs) {
      Memory& memory = memories_[job->key()];
      if (memory.put_off.empty()) memory.put_off_until = Clock::now() + between_tries_of_second_endpoint;
      memory.put_off.add(second.blocks);
    }
    return second.blocks;
  }
  slice.blocks = second.blocks.size();
  sizer.observe(conditions, slice, second.fetched, Clock::now() - asked_at);

  auto [stored, differing] = confirm_equal_blocks(batch, second, {second.blocks});
  if (differing.empty()) return second.blocks;
  if (!above_finality && may_have_forked_deeply(run_)) return second.blocks;
  endpoints::Testimony first{batch.sources, second.blocks, std::move(stored)};
  try {
    endpoints::CrossCheck::Outcome outcome = check_.settle(request, first, second, differing);
    outcome.disputed.add(confirm_equal_blocks(batch, first, outcome.confirmed).second);
    dispute(batch, outcome.disputed);
  } catch (const Refused& refused) {
    // Above finality that is a reorg, which the canonical chain will find.
    log::debug("blocks {} stay unconfirmed: {}", to_string(differing, 3), refused.what());
    if (!above_finality) dispute(batch, differing);
  }
  return second.blocks;
}

/// Returns the stored rows, and the blocks in which they differ from the other answer.
std::pair<Fetched, RangeSet> Reviewer::confirm_equal_blocks(const Batch& batch,
                                                            const endpoints::Testimony& other,
                                                            const RangeSet& blocks) {
  const ChainId chain_id = run_.chain().id;
  return session_.transaction([&](pg::Connection& db) -> std::pair<Fetched, RangeSet> {
    store::lock_blocks(db, chain_id, blocks);
    // A reorg or a repair may have come since the blocks were read.
    RangeSet equal = blocks;
    for (const auto& job : batch.jobs) {
      RangeSet unchanged;
      for (const store::UnconfirmedBlocks& now :
           store::unconfirmed_blocks(db, job->stream->id, job->task, equal)) {
        if (now.sources == batch.sources && now.level == batch.level) unchanged = now.blocks;
      }
      equal = unchanged;
    }
    if (!store::fit_stored_blocks(db, chain_id, other.fetched.blocks)) return {};

    Fetched stored = stored_answer(db, batch.jobs, equal);
    const RangeSet differing = endpoints::differing_blocks(stored, other.fetched, equal);
    equal.remove(differing);
    store::lock_bookkeeping(db, chain_id);
    for (const auto& job : batch.jobs) {
      for (const BlockRange range : equal.ranges())
        store::set_coverage(db, *job->stream, job->task, range, {batch.level, only_source(batch), true});
    }
    return {std::move(stored), differing};
  });
}

void Reviewer::dispute(const Batch& batch, const RangeSet& blocks) {
  if (blocks.empty()) return;
  log::warning("the stored blocks {} of {} are in doubt; fetching them again", to_string(blocks, 3),
               describe(batch.jobs));
  session_.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, run_.chain().id, blocks);
    store::lock_bookkeeping(db, run_.chain().id);
    for (const auto& job : batch.jobs) {
      const RangeSet covered =
          store::covered_blocks(db, job->stream->id, job->task, blocks.span(), Verification::checked);
      store::raise_dispute(db, *job->stream, job->task, blocks.within(covered), batch.level);
    }
  });
}

void Reviewer::sample_all(const JobGroup& jobs, BlockNumber up_to, bool is_last_chance) {
  const auto sampled_or_too_new = [&](const Job& job) {
    RangeSet blocks =
        session_.run([&](pg::Connection& db) { return store::sampled_blocks(db, job.stream->id, job.task); });
    blocks.add(BlockRange{up_to + 1, max_block});
    return blocks;
  };
  for (const Batch& batch : batches_of(jobs, sampled_or_too_new)) {
    sample(batch, is_last_chance);
    Heartbeat::beat();
  }
}

// A follower has a full sample of each source, and then proves one in every so many new blocks.
void Reviewer::sample(const Batch& batch, bool is_last_chance) {
  const RangeSet& blocks = batch.blocks;
  int64_t least_sampled = sample_blocks;
  for (const auto& job : batch.jobs)
    least_sampled = std::min(least_sampled, memories_[job->key()].sampled[batch.sources]);
  const int64_t size = is_last_chance
                           ? sample_blocks
                           : std::max(sample_blocks - least_sampled,
                                      std::min(sample_blocks, blocks.block_count() / sample_blocks));
  if (size <= 0) return;

  const Sampler::Result result = sampler_.take(batch.jobs, blocks, size, only_source(batch), false);
  const bool fell_short = !result.lie && result.drawn > 0 && !result.is_mostly_proved();
  for (const auto& job : batch.jobs) {
    Memory& memory = memories_[job->key()];
    const int64_t count = memory.sampled[batch.sources] += result.proved;
    if (fell_short || (count >= sample_blocks && result.drawn > 1))
      memory.next_sample = Clock::now() + between_long_samples;
  }
  if (result.lie) return blame(batch, result);

  // A sample that fell short is drawn again later, unless no endpoint could ever prove these blocks.
  if (result.is_mostly_proved() || result.is_unprovable) {
    session_.transaction([&](pg::Connection& db) {
      for (const auto& job : batch.jobs) store::note_sampled(db, job->stream->id, job->task, blocks);
    });
  }
  if (!is_last_chance || result.drawn == 0) return;
  const TaskCode task = batch.jobs.front()->task;
  log::info("{}{} of {} rest on one endpoint's word; {}",
            task == TaskCode::events ? "" : fmt::format("the {} of ", to_string(task)),
            counted(blocks.block_count(), "block"), describe(batch.jobs),
            result.proved == 0 ? "no endpoint could prove a sample of them"
                               : fmt::format("a sample of {} was proved by receipts", result.proved));
}

void Reviewer::blame(const Batch& batch, const Sampler::Result& result) {
  log::warning("a sample of {} has failed ({})", describe(batch.jobs), result.lie.value());
  if (const std::optional<RpcId> source = only_source(batch))
    run_.endpoints.pool().judge(*source, [&](pool::Health& health) { health.demand_proofs(*result.lie); });
  run_.endpoints.save_lies(stop_);
  for (const RpcId source : batch.sources) withdraw_word_of(run_, session_, {source});
  if (batch.sources.empty()) dispute(batch, result.wrong);
}

}  // namespace ethidx::sync
