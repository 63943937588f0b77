#include "history.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "execute/local_executor.hpp"
#include "upkeep/reviewer.hpp"

namespace ethidx::sync {
namespace {

constexpr auto upkeep_interval = 1s;
constexpr auto between_rechecks = 1min;

}  // namespace

History::History(Run& run, std::optional<Head> head)
    : run_(run),
      head_(std::move(head)),
      session_(run.database, run.group.token()),
      indexes_(run.database, run.chain(), run.group.token()) {}

// The upkeep may be busy for hours, and would hold back the failure that ends this.
History::~History() {
  if (std::uncaught_exceptions() > 0) run_.group.stop();
}

RangeSet History::uncovered(const Job& job, const RangeSet& blocks, Verification level) {
  return session_.run([&](pg::Connection& db) {
    return store::uncovered_blocks(db, job.stream->id, job.task, blocks, level);
  });
}

bool History::plan() {
  const chain::Tip tip = run_.tip();
  round_ = {{},
            storing(run_.chain()),
            run_.board.replan.count(),
            head_ ? std::min(head_->began_at, tip.finalized + 1) : 0,
            run_.options.broker != nullptr ? &outstanding_ : nullptr};
  if (!is_aptos(run_.chain().id)) compare_with_chain();
  review_liars(run_, session_);
  const auto suspects =
      session_.run([&](pg::Connection& db) { return store::suspect_ranges(db, run_.chain().id); });
  const auto streams =
      session_.run([&](pg::Connection& db) { return store::load_streams(db, run_.chain().id); });
  const std::vector<Job> jobs = jobs_with(suspects, streams);
  *jobs_.lock() = jobs;

  std::map<JobKey, RangeSet> remaining;
  for (const Job& job : jobs) {
    if (job.factory && job.factory->refresh(session_, run_.chain())) run_.board.replan.notify();
    RangeSet wanted = job.blocks;
    if (head_) wanted.remove(head_->takes(job));
    const BlockRange span = (remaining[job.key()] = uncovered(job, wanted, job.levels.least)).span();
    round_.assignments.push_back(
        {job, paces_.try_emplace(job.key(), std::make_shared<SliceSizer>()).first->second,
         session_.run([&](pg::Connection& db) { return find_reusable(db, job, span, streams); }), false,
         suspects_of(job, suspects)});
  }
  run_.metrics.set_remaining(std::move(remaining));
  if (upkeep_.empty()) start_upkeep();
  return std::ranges::any_of(jobs, [&](const Job& job) {
    return run_.metrics.remaining(job).overlaps({0, job.reach()});
  });
}

bool History::fetch() {
  run_round(run_, round_);
  return run_.board.replan.count() == round_.planned_at;
}

void History::finish() {
  upkeep_.clear();
  run_.decoder.finish();
  indexes_.build_due({});
}

bool History::review() {
  const auto newest_doubt = [this] {
    return session_.run([&](pg::Connection& db) { return store::newest_doubt(db, run_.chain().id); });
  };
  const std::string before = newest_doubt();
  Reviewer(run_, session_, run_.group.token()).review_all();
  return newest_doubt() != before;
}

void History::compare_with_chain() {
  chain::CanonicalChain& canonical = run_.canonical;
  const bool is_first = !std::exchange(has_planned_, true);
  // A follower can make the comparison later, but a bounded run would end without it.
  if (!head_ && !is_first)
    chain::failure_of_endpoints([&] { canonical.require_final_blocks(run_.tip().head); });
  if (!head_) canonical.reconcile(false);
  const std::optional<std::string> failure = chain::failure_of_endpoints([&] {
    if (head_) canonical.reconcile(true);
    RangeSet wanted;
    for (const Job& job : run_.board.jobs()) wanted.add(job.blocks);
    if (wanted.span() != anchored_) canonical.anchor(wanted.span());
    anchored_ = wanted.span();
  });
  if (failure) log::warning("stored blocks are yet to be checked for a reorg: {}", *failure);
  recheck_at_ = failure && head_ ? Clock::now() + between_rechecks : Instant::max();
}

// The stream may be one that this run does not name, or that an edit has retired.
std::vector<Job> History::jobs_with(const std::vector<store::SuspectRange>& suspects,
                                    const std::vector<Stream>& streams) const {
  std::vector<Job> jobs = run_.board.jobs();
  for (const store::SuspectRange& suspect : suspects) {
    const Stream& stream = *std::ranges::find(streams, suspect.stream_id, &Stream::id);
    const auto own = std::ranges::find(jobs, JobKey(stream.id, suspect.task), &Job::key);
    add_job(jobs, {stream, suspect.task, suspect.blocks,
                   own == jobs.end() ? level_bounds(stream, std::nullopt) : own->levels});
  }
  return jobs;
}

// Each has a thread, since any of them may take long.
void History::start_upkeep() {
  upkeep_.push_back(run_.group.repeat(upkeep_interval, [this] { run_.decoder.catch_up(); }));
  upkeep_.push_back(run_.group.repeat(upkeep_interval, [this] {
    const chain::Tip tip = run_.tip();
    indexes_.build_due(run_.metrics.remaining_of_all(),
                       head_ ? std::optional(std::min(tip.finalized, tip.target)) : std::nullopt);
  }));
  upkeep_.push_back(run_.group.spawn([this](const std::stop_token& stop) {
    pg::Session own(run_.database, stop);
    while (sleep_for(upkeep_interval, stop)) {
      if (Instant due = recheck_at_;
          Clock::now() >= due && recheck_at_.compare_exchange_strong(due, Instant::max()))
        run_.board.replan.notify();
      for (const Job& job : jobs()) {
        if (job.factory && job.factory->refresh(own, run_.chain())) run_.board.replan.notify();
      }
    }
  }));
}

}  // namespace ethidx::sync
