#include "sampler.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/endpoints/answers.hpp"
#include "ethidx/endpoints/cross_check.hpp"
#include "ethidx/endpoints/sampling.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coordination/locks.hpp"
#include "ethidx/store/coverage/unconfirmed.hpp"
#include "ethidx/store/coverage/unfinalized.hpp"

namespace ethidx::sync {
namespace {

/// Whether nearly all of a sample of each stream could be proved, and was right.
bool passes_samples(Run& run, pg::Session& session, const store::Liar& liar) {
  std::map<JobKey, RangeSet> served;
  for (const store::CoveredRange& range :
       session.run([&](pg::Connection& db) { return store::coverage_on_word_of(db, liar); }))
    served[{range.stream_id, range.task}].add(range.blocks);
  if (served.empty()) return true;
  // Receipts show nothing against one that has forged headers, and Aptos has none.
  if (liar.doubted_up_to == Verification::receipts || !family_of(run.chain().id).has_proofs) return false;

  Sampler sampler(run, session, run.group.token());
  int64_t proved = 0;
  for (const auto& [key, blocks] : served) {
    const StreamId id = key.first;
    const auto job =
        std::make_shared<Job>(session.run([&](pg::Connection& db) { return store::load_stream(db, id); }),
                              key.second, blocks, LevelBounds());
    if (job->factory) job->factory->refresh(session, run.chain());
    const Sampler::Result result = sampler.take({job}, blocks, sample_blocks, liar.id, true);
    if (!result.wrong.empty() || result.lie || !result.is_mostly_proved()) return false;
    proved += result.proved;
    Heartbeat::beat();
  }
  log::info("keeping what the endpoint that lied served before: a sample of {} is right",
            counted(proved, "block"));
  return true;
}

}  // namespace

Fetched stored_answer(pg::Connection& db, const JobGroup& jobs, const RangeSet& blocks) {
  const auto of = [&](const Job& job) { return job.dataset->stored_answer(db, *job.stream, blocks); };
  if (jobs.size() == 1) return of(*jobs.front());
  std::map<LogKey, Log> logs;
  for (const auto& job : jobs) {
    for (Log& log : of(*job).logs) logs.try_emplace(log.key, std::move(log));
  }
  Fetched all;
  for (auto& [key, log] : logs) all.logs.push_back(std::move(log));
  return all;
}

Sampler::Result Sampler::take(const JobGroup& jobs, const RangeSet& blocks, int64_t size,
                              std::optional<RpcId> source, bool is_liar) {
  const ChainId chain_id = run_.chain().id;
  const auto first_with_rows = [&](const std::vector<BlockRange>& ranges) {
    RangeSet of_any;
    for (const auto& job : jobs)
      of_any.add(session_.run([&](pg::Connection& db) {
        return job->dataset->first_blocks_with_rows(db, *job->stream, ranges);
      }));
    RangeSet firsts;
    for (const BlockRange range : ranges)
      firsts.add(of_any.first_within(range).value_or(BlockRange()).first(1));
    return firsts;
  };
  const RangeSet sample = endpoints::draw_sample(blocks, size, first_with_rows, random_);
  const FetchPlan plan = plan_fetch(jobs, sample.span());
  if (plan.is_void) return {};
  const chain::Tip tip = run_.tip();
  pool::Pool& pool = run_.endpoints.pool();
  pool.set_blocks(blocks.span());
  const endpoints::Proofs proofs = endpoints::prove_blocks(
      {pool, run_.endpoints.quorum(), *source_, stop_}, plan.request(plan.blocks, tip), sample,
      source ? std::vector{*source} : std::vector<RpcId>(), is_liar ? source : std::nullopt);

  Result result{.drawn = sample.block_count(), .is_unprovable = proofs.is_unprovable};
  if (source && proofs.mismatches.contains(*source) &&
      !proofs.provers.contains(proofs.mismatches.at(*source)))
    result.lie =
        fmt::format("wrong reply: its receipts of block {} fail the proof, which earlier blocks pass",
                    proofs.mismatches.at(*source));
  // With the blocks locked, no reorg or repair comes between the coverage and the rows.
  const auto [stored, covered] = session_.transaction([&](pg::Connection& db) {
    store::lock_blocks(db, chain_id, sample);
    RangeSet held = sample;
    for (const auto& job : jobs)
      held = held.within(
          store::covered_blocks(db, job->stream->id, job->task, sample.span(), Verification::checked));
    for (const BlockRef& block : proofs.fetched.blocks) {
      if (!store::fit_stored_blocks(db, chain_id, {block}))
        held.remove(BlockRange{block.number, block.number});
    }
    return std::pair(stored_answer(db, jobs, held), held);
  });
  for (const auto& [block, endpoint] : proofs.lost) {
    // Rows show that it had the block then, and has pruned it since.
    if (endpoint != source || !covered.contains(block) || proofs.provers.contains(block) ||
        endpoints::row_count(stored, block) > 0)
      continue;
    result.lie = fmt::format("wrong reply: it answered for block {}, whose logs it does not have", block);
  }
  for (const auto& [block, prover] : proofs.provers) {
    if (!covered.contains(block)) continue;
    ++result.proved;
    const std::optional<std::string> lie =
        endpoints::lie_in(run_.chain(), stored, proofs.fetched, block, true);
    if (!lie) continue;
    result.wrong.add(BlockRange{block, block});
    if (!result.lie) result.lie = lie;
  }
  return result.lie && may_have_forked_deeply(run_) ? Result{.drawn = result.drawn} : result;
}

bool may_have_forked_deeply(Run& run) {
  const chain::Tip tip = run.tip();
  chain::failure_of_endpoints([&] { run.canonical.require_final_blocks(tip.head); });
  // An endpoint that the follower has seen on another branch is not asked about it, so that check had no
  // voter.
  std::vector<pool::Endpoint> up = run.endpoints.pool().snapshot();
  std::erase_if(up, std::not_fn(&pool::Endpoint::is_up));
  return !up.empty() &&
         std::ranges::all_of(up, [](const pool::Endpoint& one) { return one.health.forks_at.has_value(); });
}

void withdraw_word_of(Run& run, pg::Session& session, const store::Liar& liar) {
  const RangeSet blocks = session.transaction(
      [&](pg::Connection& db) { return store::withdraw_coverage_of(db, run.chain().id, liar); });
  if (!blocks.empty())
    log::warning("fetching {} again that came from an endpoint that lied",
                 counted(blocks.block_count(), unit_of(run.chain().id)));
}

bool review_liars(Run& run, pg::Session& session) {
  run.endpoints.save_reports(session);
  const auto liars =
      session.run([&](pg::Connection& db) { return store::liars_in_doubt(db, run.chain().id); });
  for (const store::Liar& liar : liars) {
    if (passes_samples(run, session, liar)) {
      session.transaction([&](pg::Connection& db) { store::keep_coverage_of(db, liar); });
    } else {
      withdraw_word_of(run, session, liar);
    }
  }
  return !liars.empty();
}

}  // namespace ethidx::sync
