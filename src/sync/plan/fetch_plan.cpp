#include "fetch_plan.hpp"

#include "ethidx/model/filter_difference.hpp"

namespace ethidx::sync {
namespace {

// With more children, one search by topic costs less than the many that would list them.
constexpr size_t most_listed_children = 2000;

/// Ends the plan where `blocks` begin or end. Returns whether it is now within them.
bool cut_at(FetchPlan& plan, const RangeSet& blocks) {
  const std::optional<BlockRange> part = blocks.first_within(plan.blocks);
  if (!part) return false;
  const bool starts_within = part->from == plan.blocks.from;
  plan.blocks.to = starts_within ? part->to : part->from - 1;
  return starts_within;
}

void heed(FetchPlan& plan, const store::SuspectRange& suspect) {
  if (!cut_at(plan, suspect.blocks)) return;
  if (suspect.liar) return plan.liars.push_back(*suspect.liar);
  plan.disputed_at = std::max(suspect.level, plan.disputed_at.value_or(suspect.level));
}

void reuse(FetchPlan& plan, const ReusedCoverage& stored) {
  const bool has_all = contains(stored.stream.filter, plan.filter);
  const std::optional<Filter> rest = difference(plan.filter, stored.stream.filter);
  if (plan.is_void || (!has_all && !rest) || !cut_at(plan, stored.blocks)) return;
  plan.is_void = has_all;
  plan.filter = rest.value_or(Filter{});
  plan.reused_streams.push_back(stored.stream.id);
}

}  // namespace

FetchRequest FetchPlan::request(BlockRange part, const chain::Tip& tip) const {
  const Job& first = *jobs.front();
  const store::Table& table = first.dataset->table;
  FetchRequest made{.blocks = part,
                    .filter = filter,
                    .head = tip.head,
                    .finalized = tip.finalized,
                    .task = first.task,
                    .joins_transactions = first.joins_transactions,
                    .reads_logs = table.reads_logs,
                    .reads_traces = table.reads_traces};
  if (table.is_selected_by_accounts(filter)) {
    made.reads_logs = false;
    // No search is tied to a fork, so blocks that may yet be replaced are all read.
    if (part.from <= tip.finalized)
      made.account_search =
          filter.only_sent && !table.reads_traces ? Service::old_state : Service::trace_filter;
  }
  if (table.reads_traces && filter.selects_all() && !children) made.reads_logs = false;
  if (children)
    made.also_matches = [this](const Log& log) {
      return children->include(log.body.address, log.key.block_number);
    };
  if (jobs.size() == 1) return made;
  made.also_matches = [this](const Log& log) {
    return std::ranges::any_of(jobs, [&](const auto& job) { return job->stream->filter.matches(log.body); });
  };
  return made;
}

SliceSizer::Conditions FetchPlan::conditions(const pool::Lease& lease) const {
  const pool::Offer& offer = lease.offer();
  SliceSizer::Conditions made{.endpoint = offer.id,
                              .level = offer.level,
                              .limits = lease.limits(),
                              .latency = lease.latency(),
                              .blocks_left = max_block,
                              .sharers = offer.sharers,
                              .calls_left = lease.calls_left()};
  if (jobs.front()->dataset->table.is_selected_by_accounts(filter)) {
    // These limits are those of searches for logs.
    made.limits.range.reset();
    made.limits.results.reset();
    made.bisects = true;
    return made;
  }
  if (offer.level != Verification::checked) return made;
  const int64_t most_listed = made.limits.filter_size.value_or(usual_filter_size);
  made.filter_parts = filter.count_parts(most_listed);
  const Filter unlisted = filter.without_lists_over(most_listed);
  made.may_omit_lists = (filter.accounts.empty() || unlisted != filter) &&
                        (lease.abilities().logs_without_address || !unlisted.addresses.empty());
  return made;
}

FetchRequest FetchPlan::request(const SliceSizer::Conditions& conditions, const Slice& slice, BlockRange part,
                                const chain::Tip& tip) const {
  FetchRequest made = request(part, tip);
  made.level = conditions.level;
  made.blocks_per_request = slice.blocks_per_request;
  if (!slice.omits_lists) return made;
  made.filter = filter.without_lists_over(conditions.limits.filter_size.value_or(usual_filter_size));
  made.also_matches = [this, others = std::move(made.also_matches)](const Log& log) {
    return filter.matches(log.body) && (!others || others(log));
  };
  return made;
}

FetchPlan plan_fetch(const JobGroup& jobs, BlockRange blocks) {
  const Job& first = *jobs.front();
  FetchPlan plan{.jobs = jobs, .blocks = blocks, .filter = first.stream->filter};
  for (const auto& job : jobs) {
    widen(plan.filter, job->stream->filter);
    for (const store::SuspectRange& suspect : job->suspects) heed(plan, suspect);
  }
  // In a doubt, another stream's rows may be the very ones that are wrong.
  if (jobs.size() == 1 && plan.liars.empty() && !plan.disputed_at) {
    for (const ReusedCoverage& stored : first.reusable) reuse(plan, stored);
  }
  if (!first.factory) return plan;

  plan.children = first.factory->children();
  if (auto listed = plan.children->listed(plan.blocks.to, most_listed_children)) {
    plan.is_void |= listed->empty();
    plan.filter.addresses = std::move(*listed);
  }
  return plan;
}

void read_circumstances(pg::Connection& db, Job& job, BlockRange blocks,
                        const std::vector<store::SuspectRange>& all, const std::vector<Stream>& streams) {
  job.suspects.clear();
  std::ranges::copy_if(all, std::back_inserter(job.suspects), [&](const store::SuspectRange& one) {
    return JobKey(one.stream_id, one.task) == job.key();
  });

  job.reusable.clear();
  if (!job.dataset->table.shares_fetches || blocks.empty()) return;
  for (const Stream& other : streams) {
    if (other.factory_id != job.stream->factory_id || !may_overlap(job.stream->filter, other.filter) ||
        !difference(job.stream->filter, other.filter))
      continue;
    RangeSet covered = store::covered_blocks(db, other.id, job.task, blocks, job.levels.least);
    if (!covered.empty()) job.reusable.push_back({other, std::move(covered)});
  }
}

}  // namespace ethidx::sync
