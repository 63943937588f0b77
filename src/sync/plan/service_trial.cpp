#include "ethidx/sync/service_trial.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/endpoints/cross_check.hpp"
#include "fetch_plan.hpp"

namespace ethidx::sync {
namespace {

constexpr auto trial_time = 20s;

/// Why each endpoint lacks the service for all blocks. Nothing if one may have it.
std::optional<std::string> reasons_if_none_serves(const pool::Pool& pool, Service service) {
  std::vector<std::string> reasons;
  for (const pool::Endpoint& endpoint : pool.snapshot()) {
    if (!endpoint.config.takes_calls() || !endpoints::may_serve(endpoint)) continue;
    const pool::Health::Lack* const lack = endpoint.health.lack_of(service, max_block);
    if (lack == nullptr) return std::nullopt;
    reasons.push_back(fmt::format("{}: {}", endpoint.label, lack->reason));
  }
  return reasons.empty() ? std::nullopt : std::optional(join(reasons, "; "));
}

/// Asks one endpoint after another, until one answers. The pool notes those that lack a service.
void try_fetch(Run& run, const FetchRequest& request) {
  const Deadline patience(trial_time);
  StopGroup trial(run.group.token());
  const std::stop_callback if_late(patience.token(), [&] { trial.stop(); });
  const std::unique_ptr<ChainSource> source = run.endpoints.make_source();
  try {
    endpoints::CrossCheck({run.endpoints.pool(), run.endpoints.quorum(), *source, trial.token()}, run.chain())
        .second_opinion(request.blocks, request, {}, 1, [&](const pool::Lease& lease) {
          FetchRequest part = request;
          part.blocks = lease.offer().blocks;
          return part;
        });
  } catch (const Cancelled&) {
    if (run.group.token().stop_requested()) throw;
  }
}

void warn_of_cost(const Job& job, int64_t blocks, Service search, const std::string& reasons) {
  const bool has_traces = job.dataset->table.reads_traces;
  const char* const remedy = search == Service::old_state ? "An archive node would spare most of them"
                             : has_traces ? "An endpoint with trace_filter would spare most of them"
                                          : "An endpoint with trace_filter would spare most of them, and so "
                                            "would --only-sent with an archive node";
  log::warning("no endpoint can search for the {}s of the stream {}, so it reads all {}, in about {}. {}. {}",
               job.dataset->table.row_noun, job.stream->name, counted(blocks, "block"),
               counted(blocks * (has_traces ? 3 : 1), "call"), remedy, reasons);
}

void try_job(Run& run, const Job& job, const RangeSet& unstored) {
  const chain::Tip tip = run.tip();
  const JobGroup alone{std::make_shared<Job>(job)};
  const FetchPlan plan{.jobs = alone, .filter = job.stream->filter};
  if (job.dataset->table.reads_traces) {
    const BlockNumber last = std::min(job.blocks.span().to, tip.head);
    const FetchRequest request{.blocks = {last, last},
                               .head = tip.head,
                               .finalized = tip.finalized,
                               .task = job.task,
                               .reads_logs = false,
                               .reads_traces = true,
                               .only_tries_tracers = true};
    try_fetch(run, request);
    const auto reasons = reasons_if_none_serves(run.endpoints.pool(), Service::traces);
    if (reasons && run.options.broker == nullptr)
      throw Error(
          "no endpoint gives traces; name one that does with --rpc, or leave `traces` out of --tasks. {}",
          *reasons);
    // Workers in other processes may have endpoints of their own.
    if (reasons) log::warning("no endpoint of this process gives traces. {}", *reasons);
  }
  const RangeSet searched = unstored.within({{0, tip.finalized}});
  if (searched.empty() || job.levels.least > Verification::checked) return;
  // A search by nonces is not tried for fewer blocks than two for each account.
  const int64_t width = job.stream->filter.only_sent ? 2 * std::ssize(job.stream->filter.accounts) : 1;
  FetchRequest request = plan.request(searched.span().first(width), tip);
  if (!request.account_search) return;
  request.may_read_every_block = false;
  try_fetch(run, request);
  if (const auto reasons = reasons_if_none_serves(run.endpoints.pool(), *request.account_search))
    warn_of_cost(job, searched.block_count(), *request.account_search, *reasons);
}

}  // namespace

void try_services(Run& run) {
  pg::Session session(run.database, run.group.token());
  for (const Job& job : run.board.jobs()) {
    const store::Table& table = job.dataset->table;
    if (!table.reads_traces && !table.is_selected_by_accounts(job.stream->filter)) continue;
    const RangeSet unstored = session.run([&](pg::Connection& db) {
      return store::missing_blocks(db, job.stream->id, job.task, job.blocks, job.levels.least);
    });
    if (unstored.empty()) continue;
    run.endpoints.pool().set_blocks(job.blocks.span());
    if (table.is_selected_by_accounts(job.stream->filter) && job.levels.least > Verification::checked) {
      log::warning(
          "to prove the {}s of the stream {}, it reads every block; without --verify it would search",
          table.row_noun, job.stream->name);
    }
    try_job(run, job, unstored);
  }
}

}  // namespace ethidx::sync
