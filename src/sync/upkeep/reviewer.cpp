#include "reviewer.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/endpoints/answers.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"

namespace ethidx::sync {
namespace {

constexpr auto between_long_samples = 5min;
constexpr auto between_tries_of_second_endpoint = 30s;
constexpr auto between_looks_at_neglected = 10s;
// A worker spreads a slice over this many searches, so an endpoint with no limit takes no fewer.
constexpr int64_t searches_per_slice = 4;
constexpr int64_t blocks_worth_a_log_line = 1000;

}  // namespace

std::vector<store::UnconfirmedBlocks> Reviewer::unconfirmed(const Job& job) {
  const RangeSet blocks = job.blocks.within({{0, job.reach()}});
  return session_.run(
      [&](pg::Connection& db) { return store::unconfirmed_blocks(db, job.stream->id, job.task, blocks); });
}

int Reviewer::count_endpoints() const {
  return static_cast<int>(std::ranges::count_if(run_.endpoints.pool().snapshot(), endpoints::may_serve));
}

void Reviewer::review_all() {
  // First, since their rows may have been lent to the run's own streams.
  compare_neglected();
  for (const Job& job : run_.board.jobs()) {
    if (!job.levels.cross_checked) continue;
    // A second endpoint that has failed once gets another chance, before a sample has to do.
    compare_all(job);
    memories_[job.key()].put_off = {};
    compare_all(job);
    sample(job, max_block, true);
  }
  run_.endpoints.save_lies(stop_);
}

void Reviewer::review_some(bool is_backfilling) {
  for (const Job& job : run_.board.jobs()) {
    if (!job.levels.cross_checked) continue;
    compare_all(job);
    // A sample should be of the whole history, and newer blocks may yet get their second opinion.
    if (Clock::now() >= memories_[job.key()].next_sample &&
        (!is_backfilling || Clock::now() - began_ > between_long_samples))
      sample(job, count_endpoints() > 1 ? run_.tip().finalized : max_block, false);
  }
  if (Clock::now() >= next_look_at_neglected_) compare_neglected();
  run_.endpoints.save_lies(stop_);
}

// Their rows are in the same table, where readers cannot tell them from the others.
void Reviewer::compare_neglected() {
  next_look_at_neglected_ = Clock::now() + between_looks_at_neglected;
  if (std::ranges::none_of(run_.board.jobs(), [](const Job& job) { return job.levels.cross_checked; }))
    return;
  for (const JobKey& key :
       session_.run([&](pg::Connection& db) { return store::neglected_streams(db, run_.chain().id); })) {
    const Job job(session_.run([&](pg::Connection& db) { return store::load_stream(db, key.first); }),
                  key.second, {all_blocks}, {});
    if (job.factory) job.factory->refresh(session_, run_.chain());
    compare_all(job);
  }
}

void Reviewer::compare_all(const Job& job) {
  if (Memory& memory = memories_[job.key()]; Clock::now() > memory.put_off_until) memory.put_off = {};
  for (const store::UnconfirmedBlocks& group : unconfirmed(job)) {
    // A change of provider alone is no reason to search the whole history again.
    if (count_endpoints() < 2 && !group.source_has_lied) continue;
    RangeSet left = group.blocks;
    left.remove(memories_[job.key()].put_off);
    if (left.empty()) continue;
    run_.endpoints.pool().set_blocks(left.span());
    for (bool is_first = true; !left.empty(); is_first = false) {
      const BlockRange done = compare_first(job, group, left.first_within(all_blocks).value());
      left.remove(done);
      Heartbeat::beat();
      if (is_first && left.block_count() > blocks_worth_a_log_line &&
          !memories_[job.key()].put_off.overlaps(done))
        log::info("comparing {} of the stream {} with a second endpoint",
                  counted(left.block_count(), "stored block"), job.stream->name);
    }
  }
}

/// Returns the blocks that it has dealt with.
BlockRange Reviewer::compare_first(const Job& job, const store::UnconfirmedBlocks& group, BlockRange blocks) {
  const chain::Tip tip = run_.tip();
  const bool above_finality = blocks.from > tip.finalized;
  if (!above_finality) blocks.to = std::min(blocks.to, tip.finalized);
  const Order order = Assignment{job}.order_for(blocks);
  if (order.is_void) {
    confirm_equal_blocks(job, group, {}, {blocks});
    return blocks;
  }

  int64_t width = blocks.size() / searches_per_slice;
  for (const pool::Endpoint& endpoint : run_.endpoints.pool().snapshot()) {
    if (std::ranges::count(group.sources, endpoint.id) > 0)
      width = std::min(width, endpoint.traffic->lock()->learned().range.value_or(width));
  }
  Memory& memory = memories_[job.key()];
  SliceSizer::Conditions conditions;
  FetchRequest request;
  Instant asked_at;
  const endpoints::Testimony second = check_.second_opinion(
      blocks, !order.filter.addresses.empty(), group.sources, width, [&](const pool::Lease& lease) {
        conditions = {lease.id(), Verification::checked, lease.limits(), lease.latency(), 1,
                      max_block,  above_finality};
        const Slice slice = memory.pace->next_slice(conditions);
        request = order.request(job.task, lease.offer().blocks.first(slice.blocks), tip);
        request.blocks_per_request = slice.blocks_per_request;
        asked_at = Clock::now();
        return request;
      });
  if (second.givers.empty()) {
    // Endpoints that only have yet to get a new block cost no call, and are tried again at once.
    if (above_finality && request.blocks.empty()) return second.blocks;
    if (memory.put_off.empty()) memory.put_off_until = Clock::now() + between_tries_of_second_endpoint;
    memory.put_off.add(second.blocks);
    return second.blocks;
  }
  memory.pace->observe(conditions, second.blocks.size(), second.fetched, Clock::now() - asked_at);

  auto [stored, differing] = confirm_equal_blocks(job, group, second, {second.blocks});
  if (differing.empty()) return second.blocks;
  if (!above_finality && may_have_forked_deeply(run_)) return second.blocks;
  endpoints::Testimony first{group.sources, second.blocks, std::move(stored)};
  try {
    endpoints::CrossCheck::Outcome outcome = check_.settle(request, first, second, differing);
    outcome.disputed.add(confirm_equal_blocks(job, group, first, outcome.confirmed).second);
    dispute(job, outcome.disputed, group.level);
  } catch (const Refused& refused) {
    // Above finality that is a reorg, which the canonical chain will find.
    log::debug("blocks {} stay unconfirmed: {}", to_string(differing, 3), refused.what());
    if (!above_finality) dispute(job, differing, group.level);
  }
  return second.blocks;
}

/// Returns the stored rows, and the blocks in which they differ from the other answer.
std::pair<Fetched, RangeSet> Reviewer::confirm_equal_blocks(const Job& job,
                                                            const store::UnconfirmedBlocks& group,
                                                            const endpoints::Testimony& other,
                                                            const RangeSet& blocks) {
  const Stream& stream = *job.stream;
  return session_.transaction([&](pg::Connection& db) -> std::pair<Fetched, RangeSet> {
    store::lock_blocks(db, stream.chain_id, blocks);
    // A reorg or a repair may have come since the blocks were read.
    RangeSet equal;
    for (const store::UnconfirmedBlocks& now : store::unconfirmed_blocks(db, stream.id, job.task, blocks)) {
      if (now.sources == group.sources && now.level == group.level) equal = now.blocks;
    }
    if (!store::fit_stored_blocks(db, stream.chain_id, other.fetched.blocks)) return {};
    Fetched stored = store::stored_answer(db, stream, job.task, equal);
    const RangeSet differing = endpoints::differing_blocks(stored, other.fetched, equal);
    equal.remove(differing);
    store::lock_bookkeeping(db, stream.chain_id);
    const std::optional<RpcId> source =
        group.sources.size() == 1 ? std::optional(group.sources.front()) : std::nullopt;
    for (const BlockRange range : equal.ranges())
      store::set_coverage(db, stream, job.task, range, {group.level, source, true});
    return {std::move(stored), differing};
  });
}

void Reviewer::dispute(const Job& job, const RangeSet& blocks, Verification level) {
  if (blocks.empty()) return;
  log::warning("the stored blocks {} of the stream {} are in doubt; fetching them again",
               to_string(blocks, 3), job.stream->name);
  session_.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, job.stream->chain_id, blocks);
    store::lock_bookkeeping(db, job.stream->chain_id);
    const RangeSet covered =
        store::covered_blocks(db, job.stream->id, job.task, blocks.span(), Verification::checked);
    store::raise_dispute(db, *job.stream, job.task, blocks.within(covered), level);
  });
}

// A follower has a full sample of each source, and then proves one in every so many new blocks.
void Reviewer::sample(const Job& job, BlockNumber up_to, bool is_last_chance) {
  Memory& memory = memories_[job.key()];
  const RangeSet sampled =
      session_.run([&](pg::Connection& db) { return store::sampled_blocks(db, job.stream->id, job.task); });
  for (const store::UnconfirmedBlocks& group : unconfirmed(job)) {
    RangeSet blocks = group.blocks.within({{0, up_to}});
    blocks.remove(sampled);
    int64_t& count = memory.sampled[group.sources];
    const int64_t size =
        is_last_chance
            ? sample_blocks
            : std::max(sample_blocks - count, std::min(sample_blocks, blocks.block_count() / sample_blocks));
    if (blocks.empty() || size <= 0) continue;
    const std::optional<RpcId> source =
        group.sources.size() == 1 ? std::optional(group.sources.front()) : std::nullopt;
    const Sampler::Result result = sampler_.take(job, blocks, size, source, false);
    count += result.proved;
    if (count >= sample_blocks && result.drawn > 1) memory.next_sample = Clock::now() + between_long_samples;
    if (result.lie) {
      blame(job, group, result);
      continue;
    }
    if (result.drawn > 0 && !result.is_mostly_proved())
      memory.next_sample = Clock::now() + between_long_samples;
    // A sample that fell short is drawn again later, unless no endpoint could ever prove these blocks.
    if (result.is_mostly_proved() || result.is_unprovable)
      session_.run([&](pg::Connection& db) { store::note_sampled(db, job.stream->id, job.task, blocks); });
    if (!is_last_chance || result.drawn == 0) continue;
    log::info("{} of the stream {} rest on one endpoint's word; {}", counted(blocks.block_count(), "block"),
              job.stream->name,
              result.proved == 0 ? "no endpoint could prove a sample of them"
                                 : fmt::format("a sample of {} was proved by receipts", result.proved));
  }
}

void Reviewer::blame(const Job& job, const store::UnconfirmedBlocks& group, const Sampler::Result& result) {
  log::warning("a sample of the stream {} has failed ({})", job.stream->name, result.lie.value());
  if (group.sources.size() == 1)
    run_.endpoints.pool().judge(group.sources.front(),
                                [&](pool::Health& health) { health.demand_proofs(*result.lie); });
  run_.endpoints.save_lies(stop_);
  for (const RpcId source : group.sources) withdraw_word_of(run_, session_, {source});
  if (group.sources.empty()) dispute(job, result.wrong, group.level);
}

}  // namespace ethidx::sync
