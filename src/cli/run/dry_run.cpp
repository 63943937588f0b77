#include "dry_run.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "chain_run.hpp"
#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/chain/voting_network.hpp"
#include "ethidx/config/database_settings.hpp"
#include "ethidx/datasets/registry.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/sync/estimate.hpp"
#include "job_registrar.hpp"
#include "outside_services.hpp"
#include "terminal/summary.hpp"

namespace ethidx::cli {
namespace {

/// Null if there is none yet, or if it has no tables of this version.
std::unique_ptr<Storage> existing_storage(const Settings& settings, const std::stop_token& stop) {
  if (!settings.has("db") && !pg::PrivateCluster::exists(data_dir(settings))) return nullptr;
  auto storage = std::make_unique<Storage>(settings, Storage::IfAbsent::fail, stop);
  return storage->is_migrated() ? std::move(storage) : nullptr;
}

void leave_out_stored(pg::Connection& db, sync::Job& job) {
  const store::Selection wanted{job.stream->chain_id, job.task, job.stream->filter};
  for (const store::StreamSelection& stored : store::stream_selections(db, wanted.chain_id, job.task)) {
    if (store::contains(stored.own, wanted))
      job.blocks = store::uncovered_blocks(db, stored.id, job.task, job.blocks, job.levels.least);
  }
}

/// The jobs that a run would register, with streams that are not stored.
std::vector<sync::Job> planned_jobs(const ChainPlan& plan, ChainId chain_id, endpoints::ChainView& view,
                                    contracts::Deployments& deployments, const chain::Tip& tip) {
  std::vector<sync::Job> jobs;
  std::vector<Filter> filters;
  const auto want = [&](const Filter& given, TaskCode task, BlockRange blocks, const StreamRequest& request) {
    const Filter filter = store::dataset_of(chain_id, task).table.takes_filter ? given : Filter();
    if (std::ranges::count(filters, filter) == 0) filters.push_back(filter);
    const Stream stream{std::ranges::find(filters, filter) - filters.begin(), chain_id, request.name, filter};
    sync::add_job(jobs, {stream, task, {blocks}, sync::level_bounds(stream, task, request.verify)});
  };
  for (const StreamPlan& stream : plan.streams) {
    const StreamRequest& request = stream.request;
    if (request.handle)
      throw UsageError("--dry-run cannot sample the stream {}, since it reads a handle", request.name);
    std::optional<BlockNumber> deployed_in;
    if (stream.range.starts_at_deployment())
      deployed_in = deployment_of(request, plan.is_dev, deployments, tip);
    const BlockRange blocks = stream.range.resolve(view, tip, deployed_in).within({0, tip.head});
    if (stream.range.follows())
      log::info("the stream {} follows the head, and is counted up to block {}", request.name, tip.head);
    if (request.factory) {
      log::warning(
          "the children of {} are not known before a run, so the events of every contract are counted",
          request.name);
      const BlockNumber from = factory_start(
          stream, blocks, [&](const RangeRequest& range) { return range.resolve(view, tip); },
          [&] { return deployment_if_known(*request.factory, deployments, tip); });
      want(request.factory->parent_filter(), TaskCode::events, {from, blocks.to}, request);
    }
    for (const TaskCode task : request.tasks) want(request.filter, task, blocks, request);
    if (const std::optional<Filter> deposits = deposits_filter(plan, request))
      want(*deposits, TaskCode::events, blocks, request);
  }
  return jobs;
}

/// Adds the calls that it makes to `calls_made`.
sync::Estimate estimate_chain(const ChainPlan& plan, Storage* storage, int64_t& calls_made,
                              const std::stop_token& stop) {
  const FetchSettings& settings = plan.fetching;
  const Chain chain = find_chain(plan.invocation.settings, settings.named, {}, stop);
  if (std::ranges::any_of(plan.streams,
                          [](auto& one) { return one.range.starts_at_deployment() || one.request.factory; }))
    log_outside_services(plan.contracts.explorers, std::nullopt);
  StopGroup group(stop);
  endpoints::Endpoints endpoints(chain, datasets::make_source);
  try {
    endpoints.pool().configure(unstored_endpoints(settings, chain));
    endpoints.start(group);
    endpoints::ChainView view(endpoints, group);
    chain::VotingNetwork network(endpoints, group);
    const chain::Tip tip = chain::survey_tip(endpoints.chain(), network, std::nullopt);
    contracts::PooledState state(endpoints, contracts::PooledState::Effort::full);
    contracts::Deployments deployments(chain.id, state, plan.contracts.explorers, std::nullopt,
                                       group.token());
    sync::JobGroup jobs;
    for (sync::Job& job : planned_jobs(plan, chain.id, view, deployments, tip)) {
      if (storage != nullptr) storage->session().run([&](pg::Connection& db) { leave_out_stored(db, job); });
      if (!job.blocks.empty()) jobs.push_back(std::make_shared<sync::Job>(std::move(job)));
    }
    const sync::Estimate estimate = sync::estimate_run(endpoints, jobs, tip, group.token());
    calls_made += total_of(endpoints.pool().calls_made());
    return estimate;
  } catch (const Cancelled&) {
    group.rethrow_failure();
    throw;
  }
}

std::string size_of(double bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  size_t unit = 0;
  while (bytes >= std::pow(1000, unit + 2) && unit + 1 < units.size()) ++unit;
  return fmt::format("{:.1f} {}", bytes / std::pow(1000, unit + 1), units.at(unit));
}

}  // namespace

int dry_run(const Invocation& invocation, const ChainPlans& plans, const std::stop_token& stop) {
  const std::unique_ptr<Storage> storage = existing_storage(invocation.settings, stop);
  sync::Estimate total;
  int64_t calls_made = 0;
  for (const auto& [id, plan] : plans) total += estimate_chain(*plan, storage.get(), calls_made, stop);

  const CallCounts calls = total.whole_calls();
  if (invocation.settings.is_on("json")) {
    boost::json::object by_method;
    for (const auto& [method, count] : calls) by_method[method] = count;
    fmt::print("{}\n",
               boost::json::serialize(boost::json::object{{"calls", by_method},
                                                          {"rows", std::llround(total.rows)},
                                                          {"bytes", std::llround(total.disk_bytes)},
                                                          {"download_bytes", std::llround(total.reply_bytes)},
                                                          {"seconds", std::llround(total.seconds)},
                                                          {"sample_calls", calls_made}}));
    return exit_done;
  }
  fmt::print("The run would take about:\n  {}\n  {}\n  {} on disk, from {} of replies\n  {}\n",
             describe_calls(calls), counted(std::llround(total.rows), "row"), size_of(total.disk_bytes),
             size_of(total.reply_bytes), format_duration(from_seconds(total.seconds)));
  fmt::print("This estimate took {}, and stored nothing.\n", counted(calls_made, "call"));
  return exit_done;
}

}  // namespace ethidx::cli
