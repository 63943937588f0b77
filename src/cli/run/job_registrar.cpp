#include "job_registrar.hpp"

#include "decoding_inputs.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/config/address_input.hpp"
#include "ethidx/consumer/cursor.hpp"
#include "ethidx/projection/tokens.hpp"
#include "ethidx/query/lookups.hpp"
#include "ethidx/store/catalog/factories.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "named_views.hpp"

namespace ethidx::cli {
namespace {

void want(pg::Connection& db, std::vector<sync::Job>& jobs, Stream stream, TaskCode task, BlockRange blocks,
          std::optional<Verification> verify) {
  if (!store::dataset_of(stream.chain_id, task).table.takes_filter) {
    stream = {0, stream.chain_id, "all"};
    stream.id = store::register_stream(db, stream);
  }
  if (store::dataset_of(stream.chain_id, task).table.reads_traces && verify > Verification::checked)
    log::warning(
        "no root covers traces, so they are checked and cross-checked, whatever --verify asks of the rest");
  // What a follower wants grows with the head.
  if (blocks.to != max_block) store::add_wanted(db, stream.id, task, blocks);
  sync::add_job(jobs, {stream, task, {blocks}, sync::level_bounds(stream, task, verify)});
}

/// Deposits and withdrawals get a separate stream, so that the user's stream keeps its name, filter and
/// coverage. It wants the blocks of earlier runs too, since the projection goes through them all.
void want_deposits(pg::Connection& db, std::vector<sync::Job>& jobs, const Stream& of, BlockRange blocks,
                   std::optional<Verification> verify) {
  Stream stream{0, of.chain_id, config::deposits_stream_name(of.name),
                projection::missing_deposits(of.filter).value(), of.factory_id};
  stream.id = store::register_stream(db, stream, store::IfEdited::retire);
  want(db, jobs, stream, TaskCode::events, blocks, verify);
  for (const BlockRange earlier :
       query::wanted_from(db, of.id, consumer::first_block(db, of.id, blocks.from)))
    want(db, jobs, stream, TaskCode::events, earlier, verify);
}

/// Only a range of numbers asks for them again. Any other is likely to be that of the run which stored them.
void treat_removed_blocks(pg::Connection& db, const sync::Job& job, const ChainPlan& plan,
                          const RangeRequest& range) {
  const RangeSet removed = store::removed_blocks(db, job.stream->id, job.task).within(job.blocks);
  if (removed.empty() || plan.outputs.keep_seconds) return;
  if (range.fixed_end())
    return store::forget_removals(db, job.stream->chain_id, job.blocks.span(), {{job.stream->id, job.task}});
  log::info(
      "{} of {}s {} of the stream {} were removed, and are left out; a run with numbers in --from and --to "
      "fetches them again",
      to_string(job.task), unit_of(job.stream->chain_id), to_string(removed, 3), job.stream->name);
}

void describe_accounts(const StreamRequest& request) {
  if (request.filter.accounts.empty() || request.tasks.contains(TaskCode::transactions)) return;
  if (request.filter.only_sent)
    log::warning("--only-sent is about transactions, which are not among the tasks of {}", request.name);
  if (request.tasks == std::set{TaskCode::events})
    log::info(
        "{} takes only logs; for an account's transactions and payments too, add --tasks "
        "events,transactions,traces",
        request.name);
}

}  // namespace

std::optional<Filter> deposits_filter(const ChainPlan& plan, const StreamRequest& request) {
  const bool feeds_erc20 = std::ranges::any_of(plan.projections, [&](const ProjectionRequest& one) {
    return one.source == projection::erc20_source && one.streams.contains(request.name);
  });
  return feeds_erc20 ? projection::missing_deposits(request.filter) : std::nullopt;
}

contracts::Deployments JobRegistrar::deployments(const ChainPlan& plan) {
  if (!plan.contracts.explorers.is_off()) run_.name_outside_services();
  return {run_.chain().id, run_.state(), plan.contracts.explorers, database_, run_.group().token()};
}

bool JobRegistrar::has_start_to_confirm() {
  if (unconfirmed_starts_.empty()) return false;
  const BlockNumber finalized = run_.canonical().tip().finalized;
  const bool may_have_moved = changes_.take_change();
  for (auto& [key, start] : unconfirmed_starts_) start.is_due |= may_have_moved || start.block <= finalized;
  return std::ranges::any_of(unconfirmed_starts_, [](const auto& entry) { return entry.second.is_due; });
}

void JobRegistrar::confirm_starts(const ChainPlan& plan) {
  for (auto& [key, start] : unconfirmed_starts_) {
    if (!std::exchange(start.is_due, false)) continue;
    const chain::Tip tip = run_.canonical().survey(std::nullopt);
    try {
      start.block = deployments(plan).earliest(start.addresses, {tip.head, tip.finalized}).block;
    } catch (const contracts::NotDeployed&) {
      start.block = tip.head;
    } catch (const Unanswered& failure) {
      log::warning("cannot confirm that the deployment is still in block {} ({}), so indexing from block {}",
                   start.block, failure.what(), start.earliest);
      start.block = start.earliest;
    }
    resolved_[key].from = std::min(resolved_[key].from, start.block);
    start.is_final =
        start.block <= std::max({start.earliest, tip.finalized, run_.canonical().tip().finalized});
  }
  std::erase_if(unconfirmed_starts_, [](const auto& entry) { return entry.second.is_final; });
}

BlockRange JobRegistrar::resolve_deployment(const ChainPlan& plan, const StreamPlan& stream,
                                            std::optional<chain::Tip>& tip) {
  const SharedSet<Address> addresses = deployed_addresses(stream.request);
  const std::pair key(default_stream_name({addresses}), stream.range.spelling());
  if (resolved_.contains(key)) return resolved_[key];
  if (!tip) tip = run_.canonical().survey(std::nullopt);
  contracts::Deployments finder = deployments(plan);
  const BlockRange blocks =
      stream.range.resolve(view_, *tip, deployment_of(stream.request, plan.is_dev, finder, *tip));
  if (blocks.from > tip->finalized && stream.range.follows())
    unconfirmed_starts_[key] = {addresses, blocks.from, tip->finalized + 1};
  return resolved_[key] = blocks;
}

// The start is part of what a factory is, so one that is stored keeps its own if that is early enough.
std::optional<BlockNumber> JobRegistrar::find_factory_start(const ChainPlan& plan,
                                                            const StreamRequest& request,
                                                            std::optional<chain::Tip>& tip) {
  const std::optional<BlockNumber> stored = session().run([&](pg::Connection& db) {
    return store::earliest_factory_start(db, run_.chain().id, request.factory.value());
  });
  if (stored && *stored <= 1) return stored;
  if (!tip) tip = run_.canonical().survey(std::nullopt);
  contracts::Deployments finder = deployments(plan);
  const std::optional<BlockNumber> found = deployment_if_known(request.factory.value(), finder, *tip);
  return stored && found ? std::min(stored, found) : found;
}

BlockRange JobRegistrar::resolve(const std::string& stream, const RangeRequest& range,
                                 std::optional<chain::Tip>& tip) {
  const std::pair key(stream, range.spelling());
  if (resolved_.contains(key)) return resolved_[key];
  std::optional<BlockNumber> start = range.fixed_start();
  if (range.follows() && !start) {
    start = session().run(
        [&](pg::Connection& db) { return store::remembered_start(db, run_.chain().id, stream, key.second); });
  }
  if (range.follows() && start) {
    if (tip && *start > tip->head + 1)
      log::warning("the stream {} starts at block {}, past the head, which is {}; waiting for it", stream,
                   *start, tip->head);
    return resolved_[key] = {*start, max_block};
  }
  if (!tip) tip = run_.canonical().survey(range.fixed_end());
  const BlockRange blocks = range.resolve(view_, *tip);
  return resolved_[key] = blocks;
}

void JobRegistrar::add_jobs(pg::Connection& db, const Resolved& resolved, std::vector<sync::Job>& jobs) {
  const StreamPlan& plan = *resolved.plan;
  const StreamRequest& request = plan.request;
  Stream stream{0, run_.chain().id, request.name, request.filter};
  if (resolved.handle) stream.filter.move.handle = resolved.handle->handle;
  if (request.factory) {
    const Filter announcements = request.factory->parent_filter();
    Stream parent{0, stream.chain_id, default_stream_name(announcements), announcements};
    parent.id = store::register_stream(db, parent);
    stream.factory_id = store::register_factory(db, parent, *request.factory, resolved.factory_from);
    const BlockRange blocks{resolved.factory_from, resolved.blocks.to};
    // Its children can only be found in those rows.
    store::forget_removals(db, stream.chain_id,
                           {store::factory_state(db, *stream.factory_id).read_to + 1, max_block},
                           {{parent.id, TaskCode::events}});
    if (!blocks.empty()) want(db, jobs, parent, TaskCode::events, blocks, request.verify);
  }
  stream.id = store::register_stream(db, stream,
                                     plan.may_be_edited ? store::IfEdited::retire : store::IfEdited::refuse);
  if (plan.range.follows() && !plan.range.fixed_start() && !plan.range.starts_at_deployment())
    store::remember_start(db, stream.id, plan.range.spelling(), resolved.blocks.from);
  if (resolved.handle && !resolved.handle->start_expression.empty())
    store::remember_start(db, stream.id, resolved.handle->start_expression,
                          resolved.handle->handle.first_sequence_number);
  for (const TaskCode task : request.tasks) want(db, jobs, stream, task, resolved.blocks, request.verify);
  if (resolved.needs_deposits) want_deposits(db, jobs, stream, resolved.blocks, request.verify);
}

void JobRegistrar::describe_factory(const Resolved& resolved) {
  const StreamRequest& request = resolved.plan->request;
  if (!request.factory) return;
  log::info("{} takes the contracts that the stream {} announces from block {} on{}", request.name,
            default_stream_name(request.factory->parent_filter()), resolved.factory_from,
            resolved.plan->factory_range || resolved.factory_from > 1 ||
                    resolved.factory_from >= resolved.blocks.from
                ? ""
                : "; its deployment could not be found, so to skip the blocks before it, give the factory a "
                  "`from`");
}

std::vector<sync::Job> JobRegistrar::jobs_for(const ChainPlan& plan, std::optional<chain::Tip> tip) {
  for (const Settings& stream : plan.invocation.streams) require_checksums_of(run_.chain().id, stream);
  confirm_starts(plan);
  std::vector<Resolved> streams;
  for (const StreamPlan& stream : plan.streams) {
    const BlockRange blocks = stream.range.starts_at_deployment()
                                  ? resolve_deployment(plan, stream, tip)
                                  : resolve(stream.request.name, stream.range, tip);
    const BlockNumber factory_from = factory_start(
        stream, blocks, [&](const RangeRequest& range) { return resolve("", range, tip); },
        [&] { return find_factory_start(plan, stream.request, tip); });
    streams.push_back({&stream, blocks, factory_from, deposits_filter(plan, stream.request).has_value()});
    if (!stream.request.handle) continue;
    Resolved& resolved = streams.back();
    resolved.handle = resolve_handle(run_, session(), stream.request.name, *stream.request.handle);
    resolved.blocks.to = resolved.handle->last_version.value_or(blocks.to);
  }
  std::vector<sync::Job> jobs;
  pg::Session own = session();
  std::vector<const StreamRequest*> requests;
  std::ranges::transform(plan.streams, std::back_inserter(requests), [](auto& one) { return &one.request; });
  check_abis(own, requests);
  own.transaction([&](pg::Connection& db) {
    jobs.clear();
    for (const Resolved& stream : streams) {
      std::vector<sync::Job> own_jobs;
      add_jobs(db, stream, own_jobs);
      for (sync::Job& job : own_jobs) {
        treat_removed_blocks(db, job, plan, stream.plan->range);
        sync::add_job(jobs, std::move(job));
      }
    }
  });
  for (const Resolved& stream : streams) {
    describe_factory(stream);
    describe_accounts(stream.plan->request);
  }
  std::vector<StreamDecoding> decodings;
  for (size_t i = 0; i < streams.size(); ++i) {
    const auto job =
        std::ranges::find(jobs, requests[i]->name, [](const sync::Job& one) { return one.stream->name; });
    // A stream whose tasks all take no filter has no job of its own, and no events to decode.
    if (job == jobs.end()) continue;
    decodings.push_back({requests[i], job->stream->factory_id, streams[i].blocks,
                         blocks_mode(plan.invocation.streams[i], plan.invocation.line)});
  }
  register_decoding(own, run_.chain().id, decodings);
  for (size_t i = 0; i < requests.size(); ++i)
    request_named_views(own, plan.invocation.streams[i], *requests[i]);
  return jobs;
}

}  // namespace ethidx::cli
