#include "backfill_run.hpp"

#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/sync/service_trial.hpp"
#include "terminal/summary.hpp"

namespace ethidx::cli {
namespace {

int print_summary(const Invocation& invocation, ChainRun& chain_run, pg::Session& session,
                  const std::vector<sync::StreamResult>& results) {
  static std::mutex printing;
  const std::scoped_lock one_summary_at_a_time(printing);
  const int status = report_backfill(invocation, session, chain_run.chain(), results, chain_run.metrics(),
                                     chain_run.endpoints().pool().calls_made());
  std::fflush(stdout);
  return status;
}

}  // namespace

void describe_jobs(const std::vector<sync::Job>& jobs) {
  for (const sync::Job& job : jobs) {
    const std::string blocks = job.follows() ? fmt::format("from {} on", job.blocks.span().from)
                                             : fmt::format("{} ({})", to_string(job.blocks, 3),
                                                           with_commas(job.blocks.block_count()));
    log::info("indexing {}{}s {} as the stream {}",
              job.task == TaskCode::events ? "" : fmt::format("the {}s of ", job.dataset->table.row_noun),
              unit_of(job.stream->chain_id), blocks, job.stream->name);
  }
}

int run_backfill(const Invocation& invocation, ChainRun& chain_run, const chain::Tip& tip) {
  std::vector<sync::Job> jobs;
  std::vector<sync::StreamResult> results;
  try {
    chain_run.execute(tip, [&](sync::Run& run) {
      jobs = run.board.jobs();
      describe_jobs(jobs);
      sync::try_services(run);
      results = sync::backfill(run);
    });
  } catch (const pool::OutOfCalls& limit) {
    if (jobs.empty()) throw;
    // The run's own stop token has been used to end its threads.
    pg::Session session(chain_run.database(), std::stop_token());
    for (const sync::Job& job : jobs)
      results.push_back(session.run([&](pg::Connection& db) { return sync::result_of(db, job); }));
    if (print_summary(invocation, chain_run, session, results) != exit_done) throw;
    throw pool::OutOfCalls(fmt::format(
        "{}; every block is stored, but the closing checks are not done. A cross-check's sample takes up to "
        "150 calls in one run",
        limit.what()));
  }
  pg::Session session(chain_run.database(), chain_run.group().token());
  return print_summary(invocation, chain_run, session, results);
}

}  // namespace ethidx::cli
