#include "chain_run.hpp"
#include "commands.hpp"
#include "decoding_inputs.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/dead_tasks.hpp"
#include "ethidx/store/streams.hpp"
#include "panel.hpp"
#include "range_request.hpp"
#include "summary.hpp"

namespace ethidx::app {
namespace {

/// The highest block needed, if no range depends on the head.
std::optional<BlockNumber> fixed_end(const std::vector<RangeRequest>& ranges) {
  BlockNumber last = 0;
  for (const RangeRequest& range : ranges) {
    const std::optional<BlockNumber> end = range.fixed_end();
    if (!end) return std::nullopt;
    last = std::max(last, *end);
  }
  return last;
}

pipeline::Job register_job(Storage& storage, const Chain& chain, const StreamRequest& request,
                           BlockRange blocks) {
  const auto stream = std::make_shared<Stream>(Stream{0, chain.id, request.name, request.filter});
  storage.session().run([&](store::Connection& db) {
    stream->id = store::register_stream(db, *stream);
    store::add_wanted(db, stream->id, blocks);
  });
  register_decoding(storage.session(), chain.id, request);
  return {stream, {blocks}, pipeline::level_bounds(request.filter, request.verify)};
}

int run_backfill(const Invocation& invocation, ChainRun& chain_run, const pipeline::Tip& tip,
                 const std::vector<pipeline::Job>& jobs) {
  std::vector<pipeline::StreamResult> results;
  chain_run.execute(tip, [&](pipeline::Run& run) {
    for (const pipeline::Job& job : jobs) {
      log::info("indexing blocks {} ({}) as the stream {}", to_string(job.blocks, 3),
                with_commas(job.blocks.block_count()), job.stream->name);
    }
    results = pipeline::backfill(run, jobs);
  });
  return report_backfill(invocation, chain_run.chain(), results, chain_run.ledger());
}

std::vector<pipeline::Job> dead_jobs(store::Connection& db, const Chain& chain) {
  store::forget_mended_tasks(db, chain.id);
  std::vector<pipeline::Job> jobs;
  for (const store::DeadRange& dead : store::dead_ranges(db, chain.id)) {
    auto job =
        std::ranges::find(jobs, dead.stream_id, [](const pipeline::Job& each) { return each.stream->id; });
    if (job == jobs.end()) {
      const auto stream = std::make_shared<Stream>(store::load_stream(db, dead.stream_id));
      job = jobs.insert(job, {stream, {}, pipeline::level_bounds(stream->filter, std::nullopt)});
    }
    job->blocks.add(dead.blocks);
    job->levels = {std::max(job->levels.least, dead.least), std::max(job->levels.most, dead.least)};
  }
  return jobs;
}

}  // namespace

int index_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::vector<RangeRequest> ranges(invocation.streams.begin(), invocation.streams.end());
  const std::vector<StreamRequest> requests = read_stream_requests(invocation.streams);
  const FetchSettings settings(invocation.settings);
  const PanelSettings panel_settings(invocation.settings);
  chosen_chain(invocation.settings);

  Storage storage(invocation.settings, Storage::IfAbsent::create, stop);
  storage.migrate();
  const Panel panel(panel_settings, storage.database());
  ChainRun chain_run(invocation, settings, storage, find_chain(invocation.settings, settings.named, {}, stop),
                     ChainRun::Unnamed::built_in, stop);
  const pipeline::Tip tip = chain_run.view().tip(fixed_end(ranges));
  std::vector<BlockRange> blocks;
  blocks.reserve(ranges.size());
  for (const RangeRequest& range : ranges) blocks.push_back(range.resolve(chain_run.view(), tip));

  std::vector<pipeline::Job> jobs;
  for (size_t i = 0; i < requests.size(); ++i)
    jobs.push_back(register_job(storage, chain_run.chain(), requests[i], blocks[i]));
  return run_backfill(invocation, chain_run, tip, jobs);
}

// The in-process queue ended with its run, so putting the dead tasks back means running them.
int retry_command(const Invocation& invocation, const std::stop_token& stop) {
  const FetchSettings settings(invocation.settings);
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  std::vector<std::pair<Chain, std::vector<pipeline::Job>>> work;
  for (const Chain& chain : storage.chains(invocation.settings)) {
    auto jobs = storage.session().run([&](store::Connection& db) { return dead_jobs(db, chain); });
    if (!jobs.empty()) work.emplace_back(chain, std::move(jobs));
  }
  if (work.size() > 1 && !settings.named.lists.empty()) {
    const ChainId served = find_chain(invocation.settings, settings.named, {}, stop).id;
    std::erase_if(work, [&](const auto& one) { return one.first.id != served; });
  }
  if (work.empty()) fmt::print("There are no dead tasks.\n");

  int status = exit_done;
  for (const auto& [chain, jobs] : work) {
    ChainRun chain_run(invocation, settings, storage, chain, ChainRun::Unnamed::stored, stop);
    BlockNumber last = 0;
    for (const pipeline::Job& job : jobs) last = std::max(last, job.blocks.span().to);
    status = std::max(status, run_backfill(invocation, chain_run, chain_run.view().tip(last), jobs));
  }
  return status;
}

}  // namespace ethidx::app
