#include "bookkeeper.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/store/dead_tasks.hpp"

namespace ethidx::pipeline {

Bookkeeper::Bookkeeper(Run& run) : run_(run), session_(run.database, abandon_.get_token()) {
  const std::stop_callback if_stopped(run.group.token(), [this] { abandon_.request_stop(); });
  id_ = session_.transaction(
      [&](store::Connection& db) { return store::begin_run(db, run.endpoints.chain().id); });
  held_in_generation_ = session_.generation();
  thread_ = run.group.repeat(1s, [this] { save("running"); });
}

Bookkeeper::~Bookkeeper() {
  try {
    const Deadline briefly(run_.group.token().stop_requested() ? 2s : 30s);
    const std::stop_callback at_deadline(briefly.token(), [this] { abandon_.request_stop(); });
    thread_ = {};
    save(status_);
  } catch (const std::exception& failure) {
    log::debug("the run's last figures were not stored: {}", failure.what());
  }
}

void Bookkeeper::save(std::string_view status) {
  const std::vector<store::Execution> executions = run_.ledger.take_executions();
  const std::vector<DeadTask> dead = run_.ledger.dead_tasks();
  const std::vector<Job> jobs = jobs_.copy();
  session_.transaction([&](store::Connection& db) {
    if (held_in_generation_ != session_.generation() && store::hold_run(db, id_))
      held_in_generation_ = session_.generation();
    store::save_run(db, id_, run_.ledger.progress().totals, status);
    for (const store::Execution& execution : executions) store::save_execution(db, id_, execution);
    for (const DeadTask& one : std::span(dead).subspan(saved_dead_)) {
      const Job& job =
          *std::ranges::find(jobs, one.task.stream, [](const Job& each) { return each.stream->name; });
      store::record_dead_task(db, job.stream->id, one, job.levels.least);
    }
    if (status != "running") store::forget_mended_tasks(db, run_.endpoints.chain().id);
  });
  saved_dead_ = dead.size();
}

}  // namespace ethidx::pipeline
