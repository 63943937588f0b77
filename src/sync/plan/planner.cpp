#include "planner.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "fetch_plan.hpp"
#include "upkeep/sampler.hpp"

namespace ethidx::sync {
namespace {

constexpr auto planner_tick = 50ms;
constexpr auto between_rechecks = 1min;
// Other processes may add coverage, and users remove it. A reading takes longer as coverage grows, and a run
// should spend little of its time on that.
constexpr Duration least_between_looks_at_coverage = 2s;
constexpr int idle_per_reading_time = 100;

/// Adds the jobs for suspect blocks. Their stream may be one that this run does not name, or that an edit has
/// retired.
void add_suspect_jobs(std::vector<Job>& jobs, const std::vector<store::SuspectRange>& suspects,
                      const std::vector<Stream>& streams) {
  for (const store::SuspectRange& suspect : suspects) {
    const Stream& stream = *std::ranges::find(streams, suspect.stream_id, &Stream::id);
    const auto own = std::ranges::find(jobs, JobKey(stream.id, suspect.task), &Job::key);
    add_job(jobs, {stream, suspect.task, suspect.blocks,
                   own == jobs.end() ? level_bounds(stream, suspect.task, std::nullopt) : own->levels});
  }
}

}  // namespace

Planner::Planner(Run& run, Dispatcher& dispatcher, std::optional<BlockNumber> left_off_at)
    : run_(run), dispatcher_(dispatcher), left_off_at_(left_off_at) {}

void Planner::refresh() {
  read(true);
}

void Planner::refresh_if_due(const std::stop_token& stop) {
  dispatcher_.for_planner.wait(news_seen_, planner_tick, stop);
  news_seen_ = dispatcher_.for_planner.count();
  const Instant now = Clock::now();
  if (now < rests_until_ || stop.stop_requested()) return;
  if (dead_tasks_.take_change()) take_requeued();

  // Orphans may be what is in a refused write's way. A bounded run otherwise spares the calls until it is
  // idle.
  if (dispatcher_.scheduler()->needs_reading() || run_.board.revision() != board_revision_ ||
      now >= recheck_at_)
    return read(true);
  if (rewrites_.take_change() || (endpoints_.take_change() && has_new_doubt()) ||
      (now >= next_look_at_coverage_ && coverage_.take_change()))
    read(follows());
}

bool Planner::has_new_doubt() {
  const std::string doubt =
      session_.run([&](pg::Connection& db) { return store::newest_doubt(db, run_.chain().id); });
  return std::exchange(doubt_, doubt) != doubt && !doubt.empty();
}

void Planner::take_requeued() {
  if (!session_.run([&](pg::Connection& db) { return store::any_is_requeued(db, run_.chain().id); })) return;
  for (const Job& job : run_.board.jobs()) {
    const RangeSet blocks = session_.run([&](pg::Connection& db) {
      return store::take_requeued(db, job.stream->id, job.task, job.blocks.span());
    });
    if (blocks.empty()) continue;
    log::info("trying blocks {} of the stream {} again", to_string(blocks, 3), job.stream->name);
    pool::Pool& pool = run_.endpoints.pool();
    for (const pool::Endpoint& endpoint : pool.snapshot())
      pool.judge(endpoint.id, [](pool::Health& health) { health.try_afresh(Clock::now()); });
    dispatcher_.update([&](Scheduler& scheduler) { scheduler.revive(job.key(), blocks); });
  }
}

void Planner::read(bool compares) {
  if (compares && family_of(run_.chain().id).has_forks) compare_with_chain();
  // That may take minutes, and new blocks must not wait for it.
  if (follows()) read_missing();
  if (review_liars(run_, session_) || !follows()) read_missing();
}

void Planner::compare_with_chain() {
  chain::CanonicalChain& canonical = run_.canonical;
  const bool is_first = !std::exchange(has_compared_, true);
  // A follower can make the comparison later, but a bounded run would end without it.
  if (!follows() && !is_first)
    chain::failure_of_endpoints([&] { canonical.require_final_blocks(run_.tip().head); });
  if (!follows()) canonical.reconcile(false);
  const std::optional<std::string> failure = chain::failure_of_endpoints([&] {
    if (follows()) canonical.reconcile(true);
    RangeSet wanted;
    for (const Job& job : run_.board.jobs()) wanted.add(job.blocks);
    if (wanted.span() != anchored_) canonical.anchor(wanted.span());
    anchored_ = wanted.span();
  });
  if (failure) log::warning("stored blocks are yet to be checked for a reorg: {}", *failure);
  recheck_at_ = failure && follows() ? Clock::now() + between_rechecks : Instant::max();
}

void Planner::read_missing() {
  // Whatever changes after this is seen by the next reading.
  rewrites_.take_change();
  coverage_.take_change();
  board_revision_ = run_.board.revision();
  dispatcher_.update([](Scheduler& scheduler) { scheduler.begin_reading(); });

  const chain::Tip tip = run_.tip();
  const auto suspects =
      session_.run([&](pg::Connection& db) { return store::suspect_ranges(db, run_.chain().id); });
  const auto streams =
      session_.run([&](pg::Connection& db) { return store::load_streams(db, run_.chain().id); });
  std::vector<Job> jobs = run_.board.jobs();
  add_suspect_jobs(jobs, suspects, streams);
  for (const Job& job : jobs) {
    if (job.factory) job.factory->refresh(session_, run_.chain());
  }

  const Instant began = Clock::now();
  std::vector<Scheduler::Reading> readings;
  RangeSet to_fetch;
  for (Job& job : jobs) {
    RangeSet missing = session_.run([&](pg::Connection& db) {
      RangeSet uncovered = store::missing_blocks(db, job.stream->id, job.task, job.blocks, job.levels.least);
      read_circumstances(db, job, uncovered.within({{0, tip.head}}).span(), suspects, streams);
      return uncovered;
    });
    to_fetch.add(missing);
    readings.push_back({std::make_shared<Job>(std::move(job)), std::move(missing)});
  }
  if (!to_fetch.empty()) run_.endpoints.pool().set_blocks(to_fetch.span());
  dispatcher_.update([&](Scheduler& scheduler) {
    scheduler.finish_reading(std::move(readings), std::min(left_off_at_.value_or(0), tip.finalized + 1),
                             Clock::now());
  });

  const Duration taken = Clock::now() - began;
  rests_until_ = Clock::now() + std::min<Duration>(2 * taken, least_between_looks_at_coverage);
  next_look_at_coverage_ =
      Clock::now() + std::max(least_between_looks_at_coverage, idle_per_reading_time * taken);
}

}  // namespace ethidx::sync
