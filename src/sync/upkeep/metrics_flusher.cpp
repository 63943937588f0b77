#include "metrics_flusher.hpp"

#include <utility>
#include "ethidx/base/log.hpp"
#include "ethidx/store/coverage/coverage_merging.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "upkeep.hpp"

namespace ethidx::sync {

namespace {

constexpr auto between_idle_saves = 5s;
constexpr auto between_thinnings = 5min;

}  // namespace

MetricsFlusher::MetricsFlusher(Run& run, store::Role role)
    : run_(run), session_(run.database, abandon_.get_token()) {
  const std::stop_callback if_stopped(run.group.token(), [this] { abandon_.request_stop(); });
  session_.transaction([&](pg::Connection& db) {
    id_ = store::begin_run(db, run.chain().id, role);
    lock_.emplace(run.database, store::run_lock_name(id_)).try_hold(abandon_.get_token());
    saved_revision_ = save_jobs(db);
  });
  thread_ = watched_loop(run.group, "the writer of metrics", Heartbeat::Kind::background, 1s, [this] {
    if (run_.board.revision() != saved_revision_)
      saved_revision_ = session_.transaction([this](pg::Connection& db) { return save_jobs(db); });
    if (run_.metrics.has_news() || run_.metrics.progress().blocks_left > 0 ||
        Clock::now() - sampled_at_ >= between_idle_saves)
      save("running");
    tidy();
  });
}

MetricsFlusher::~MetricsFlusher() {
  try {
    const Deadline briefly(run_.group.token().stop_requested() ? 2s : 30s);
    const std::stop_callback at_deadline(briefly.token(), [this] { abandon_.request_stop(); });
    thread_ = {};
    run_.endpoints.save_reports(session_);
    save(status_);
    // A run may be over before its first turn.
    if (!run_.group.token().stop_requested()) tidy();
  } catch (const std::exception& failure) {
    log::debug("the run's last figures were not stored: {}", failure.what());
  }
}

uint64_t MetricsFlusher::save_jobs(pg::Connection& db) const {
  const uint64_t revision = run_.board.revision();
  std::vector<store::RunJob> jobs;
  for (const Job& job : run_.board.jobs())
    jobs.push_back({job.stream->id, job.task, job.blocks, job.levels.least});
  store::save_jobs(db, id_, jobs);
  return revision;
}

void MetricsFlusher::save(std::string_view status) {
  const std::vector<store::Execution> executions = run_.metrics.take_executions();
  std::ranges::move(run_.metrics.take_deaths(), std::back_inserter(unsaved_deaths_));
  const std::vector<store::StreamSample> samples = run_.metrics.take_samples();
  const Instant now = Clock::now();
  const Duration elapsed = now - std::exchange(sampled_at_, now);
  session_.transaction([&](pg::Connection& db) {
    lock_.value().try_hold(abandon_.get_token());
    store::save_run(db, id_, run_.metrics.progress().totals, status);
    for (const store::Execution& execution : executions) store::save_execution(db, id_, execution);
    store::save_samples(db, id_, elapsed, samples);
    for (const RunMetrics::Death& one : unsaved_deaths_)
      store::record_dead_task(db, one.stream_id, one.dead, one.least);
    if (status != "running" || !samples.empty()) store::forget_mended_tasks(db, run_.chain().id);
  });
  unsaved_deaths_.clear();
}

void MetricsFlusher::tidy() {
  if (Clock::now() < next_thinning_) return;
  next_thinning_ = Clock::now() + between_thinnings;
  session_.transaction([&](pg::Connection& db) { store::thin_metrics(db, run_.chain().id); });
  session_.transaction([&](pg::Connection& db) { store::merge_coverage(db, run_.chain().id); });
}

}  // namespace ethidx::sync
