#include "history.hpp"

#include "crew.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/streams.hpp"
#include "reorg.hpp"

namespace ethidx::pipeline {
namespace {

constexpr auto upkeep_interval = 1s;
constexpr auto between_rechecks = 1min;

}  // namespace

History::History(Run& run, std::optional<Head> head)
    : run_(run),
      head_(std::move(head)),
      session_(run.database, run.group.token()),
      view_(run.endpoints, run.group),
      indexes_(run.database, run.chain(), run.group.token()) {}

// The upkeep may be busy for hours, and would hold back the failure that ends this.
History::~History() {
  if (std::uncaught_exceptions() > 0) run_.group.stop();
}

RangeSet History::uncovered(const Job& job, const RangeSet& blocks, Verification level) {
  return session_.run([&](store::Connection& db) {
    return store::uncovered_blocks(db, job.stream->id, job.task, blocks, level);
  });
}

bool History::plan() {
  const Tip tip = run_.tip.copy();
  round_ = {{},
            storing(run_.chain()),
            run_.board.replan.rings(),
            head_ ? std::min(head_->began_at, tip.finalized + 1) : 0,
            run_.options.broker != nullptr ? &outstanding_ : nullptr};
  const bool all_were_checked = remove_orphans(session_, run_.chain(), view_, tip, head_.has_value());
  recheck_at_ = all_were_checked ? Instant::max() : Clock::now() + between_rechecks;
  adopt_doubted_coverage();
  const auto streams =
      session_.run([&](store::Connection& db) { return store::load_streams(db, run_.chain().id); });
  // An edit of its filter retires a stream and gives its name, by which tasks go, to another.
  std::erase_if(doubted_, [&](const Job& job) {
    const auto stored = std::ranges::find(streams, job.stream->id, &Stream::id);
    return stored == streams.end() || stored->name != job.stream->name;
  });
  std::vector<Job> jobs = run_.board.jobs();
  for (const Job& job : doubted_) add_job(jobs, job);
  *jobs_.lock() = jobs;

  std::map<JobKey, RangeSet> remaining;
  for (const Job& job : jobs) {
    if (job.factory && job.factory->refresh(session_, run_.chain())) run_.board.replan.ring();
    RangeSet wanted = job.blocks;
    if (head_) wanted.remove(head_->takes(job));
    const BlockRange span = (remaining[job.key()] = uncovered(job, wanted, job.levels.least)).span();
    round_.assignments.push_back(
        {job, paces_.try_emplace(job.key(), std::make_shared<Pace>()).first->second,
         session_.run([&](store::Connection& db) { return find_loans(db, job, span, streams); })});
  }
  run_.ledger.set_remaining(std::move(remaining));
  if (upkeep_.empty()) start_upkeep();
  return std::ranges::any_of(jobs, [&](const Job& job) {
    return run_.ledger.remaining(job).overlaps({0, job.reach()});
  });
}

bool History::fetch() {
  run_round(run_, round_);
  return run_.board.replan.rings() == round_.planned_at;
}

void History::finish() {
  upkeep_.clear();
  run_.decoder.finish();
  indexes_.build_due({});
}

void History::adopt_doubted_coverage() {
  run_.endpoints.save_reports(session_);
  RangeSet doubted;
  for (const store::CoveredRange& range : session_.transaction(
           [&](store::Connection& db) { return store::withdraw_doubted_coverage(db, run_.chain().id); })) {
    const Stream stream =
        session_.run([&](store::Connection& db) { return store::load_stream(db, range.stream_id); });
    const std::vector<Job> own = run_.board.jobs();
    const auto asked = std::ranges::find(own, JobKey(stream.id, range.task), &Job::key);
    add_job(doubted_, {stream,
                       range.task,
                       {range.blocks},
                       asked == own.end() ? level_bounds(stream, std::nullopt) : asked->levels});
    doubted.add(range.blocks);
  }
  if (!doubted.empty())
    log::warning("fetching {} again that came from a quarantined endpoint",
                 counted(doubted.block_count(), "block"));
}

// Each has a thread, since any of them may take long.
void History::start_upkeep() {
  upkeep_.push_back(run_.group.repeat(upkeep_interval, [this] { run_.decoder.catch_up(); }));
  upkeep_.push_back(run_.group.repeat(upkeep_interval, [this] {
    const Tip tip = run_.tip.copy();
    indexes_.build_due(run_.ledger.remaining_of_all(),
                       head_ ? std::optional(std::min(tip.finalized, tip.target)) : std::nullopt);
  }));
  upkeep_.push_back(run_.group.spawn([this](const std::stop_token& stop) {
    store::Session own(run_.database, stop);
    while (sleep_for(upkeep_interval, stop)) {
      if (Instant due = recheck_at_;
          Clock::now() >= due && recheck_at_.compare_exchange_strong(due, Instant::max()))
        run_.board.replan.ring();
      for (const Job& job : jobs()) {
        if (job.factory && job.factory->refresh(own, run_.chain())) run_.board.replan.ring();
      }
    }
  }));
}

}  // namespace ethidx::pipeline
