#include "backfill_run.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "terminal/summary.hpp"

namespace ethidx::cli {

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
  std::vector<sync::StreamResult> results;
  chain_run.execute(tip, [&](sync::Run& run) {
    describe_jobs(run.board.jobs());
    results = sync::backfill(run);
  });
  static std::mutex printing;
  const std::scoped_lock one_summary_at_a_time(printing);
  pg::Session session(chain_run.database(), chain_run.group().token());
  const int status = report_backfill(invocation, session, chain_run.chain(), results, chain_run.metrics());
  std::fflush(stdout);
  return status;
}

}  // namespace ethidx::cli
