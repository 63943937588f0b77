#include "commands.hpp"
#include "ethidx/config/broker_settings.hpp"
#include "ethidx/config/config_watch.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/dead_tasks.hpp"
#include "run/backfill_run.hpp"
#include "run/projection_runner.hpp"
#include "service/dashboard_server.hpp"

namespace ethidx::cli {
namespace {

using Work = std::vector<std::pair<Chain, std::vector<sync::Job>>>;

std::vector<sync::Job> dead_jobs(pg::Connection& db, const Chain& chain) {
  store::forget_mended_tasks(db, chain.id);
  std::vector<sync::Job> jobs;
  for (const store::DeadRange& dead : store::dead_ranges(db, chain.id)) {
    const Stream stream = store::load_stream(db, dead.stream_id);
    const LevelBounds usual = sync::level_bounds(stream, dead.task, std::nullopt);
    sync::add_job(jobs, {stream,
                         dead.task,
                         {dead.blocks},
                         {dead.least, std::max(dead.least, usual.most),
                          usual.cross_checked && dead.least == usual.least}});
  }
  return jobs;
}

Work work_for(const Invocation& invocation, const FetchSettings& settings, Storage& storage) {
  Work work;
  for (const Chain& chain : storage.chains(invocation.settings)) {
    auto jobs = storage.session().run([&](pg::Connection& db) { return dead_jobs(db, chain); });
    if (!jobs.empty()) work.emplace_back(chain, std::move(jobs));
  }
  if (work.size() > 1 && !settings.named.lists.empty()) {
    const ChainId served = find_chain(invocation.settings, settings.named, {}, storage.session()).id;
    std::erase_if(work, [&](const auto& one) { return one.first.id != served; });
  }
  return work;
}

}  // namespace

// The run that planned the dead tasks has ended, so this command plans their blocks itself.
int retry_command(const Invocation& invocation, const std::stop_token& stop) {
  const DashboardSettings dashboard_settings(invocation.settings);
  const auto named_broker = broker_settings(invocation.settings);
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  const std::unique_ptr<Broker> broker = connect_broker(named_broker, storage, stop);
  std::optional<DashboardServer> dashboard;
  std::optional<int> status;
  for (Invocation part : invocation.chains) {
    const FetchSettings settings(part.settings);
    if (invocation.chains.size() > 1) part.line.flags["chain"] = part.settings.all("chain");
    for (const auto& [chain, jobs] : work_for(part, settings, storage)) {
      if (!dashboard) dashboard.emplace(dashboard_settings, storage);
      ChainRun chain_run(settings, watched_endpoints(part, settings), storage.database(), chain,
                         ChainRun::Unnamed::stored, stop);
      chain_run.use_broker(broker.get());
      chain_run.board().post(jobs);
      BlockNumber last = 0;
      for (const sync::Job& job : jobs) last = std::max(last, job.blocks.span().to);
      status = std::max(status.value_or(exit_done),
                        run_backfill(part, chain_run, chain_run.canonical().survey(last)));
      update_projections(storage, chain.id, stop);
    }
  }
  if (dashboard) dashboard->show_end(stop);
  if (!status) fmt::print("There are no dead tasks.\n");
  return status.value_or(exit_done);
}

}  // namespace ethidx::cli
