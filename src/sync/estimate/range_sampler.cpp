#include "range_sampler.hpp"

#include "ethidx/endpoints/answers.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::sync {
namespace {

constexpr int64_t strata = 16;
constexpr int64_t most_sampled_searches = 6;
constexpr int64_t calls_for_checks = 4;
constexpr double few_rows = 100;
constexpr int most_failed_samples = 6;

/// Each next one lies in the widest gap between those before it, so that they are spread wherever the calls
/// run out.
constexpr std::array<int64_t, strata> order_of_strata{8, 4, 12, 2, 10, 6, 14, 0, 15, 5, 9, 1, 13, 3, 11, 7};

BlockRange stratum_of(const RangeSet& blocks, int64_t place) {
  const int64_t count = blocks.block_count();
  RangeSet part = blocks.first(count * (place + 1) / strata);
  part.remove(blocks.first(count * place / strata));
  return part.first_within(all_blocks).value_or(BlockRange());
}

}  // namespace

int64_t count_searches(const SliceSizer::Conditions& conditions, const Slice& slice) {
  if (conditions.level == Verification::receipts) return 0;
  return (slice.blocks + slice.blocks_per_request - 1) / slice.blocks_per_request *
         (slice.omits_lists ? 1 : conditions.filter_parts);
}

std::vector<RangeSample> RangeSampler::take(const RangeSet& blocks, int64_t most_calls) {
  const int64_t end_of_calls = calls_made() + most_calls;
  std::map<BlockNumber, RangeSample> samples;
  int failures = 0;
  for (int64_t turn = 0; turn < strata && failures < most_failed_samples;) {
    const int64_t calls_left = end_of_calls - calls_made();
    if (calls_left < 2 * calls_for_checks && !samples.empty()) break;
    const BlockRange stratum = stratum_of(blocks, order_of_strata.at(static_cast<size_t>(turn)));
    if (stratum.empty()) {
      ++turn;
      continue;
    }
    const int64_t allowance = std::max(2 * calls_for_checks, calls_left / (strata - turn));
    const std::optional<RangeSample> sample = fetch(stratum, blocks.block_count(), allowance, calls_left);
    if (!sample) {
      ++failures;
      continue;
    }
    samples[stratum.from] = *sample;
    // The first slices are small, and would miss what is rare, so a stratum is sampled again while they grow.
    const bool has_grown =
        sample->conditions.level == Verification::checked && is_sparse_ &&
        4 * sample->blocks.size() < stratum.size() &&
        sizer_.next_slice(sample->conditions).blocks_per_request > 4 * sample->blocks.size();
    if (!has_grown) ++turn;
  }
  if (samples.empty()) throw Error("cannot sample blocks {}: {}", to_string(blocks, 3), failure_);
  std::vector<RangeSample> in_order;
  for (auto& [first_block, sample] : samples) {
    sample.conditions.limits = learned_limits(sample.conditions.endpoint);
    in_order.push_back(sample);
  }
  return in_order;
}

Limits RangeSampler::learned_limits(RpcId id) const {
  const std::vector<pool::Endpoint> all = endpoints_.pool().snapshot();
  const auto traffic = std::ranges::find(all, id, &pool::Endpoint::id)->traffic->lock();
  Limits limits = traffic->learned();
  limits.calls_per_second = traffic->rate.in_force();
  return limits;
}

std::optional<RangeSample> RangeSampler::fetch(BlockRange blocks, int64_t blocks_left, int64_t allowance,
                                               int64_t most_calls) {
  pool::Pool& pool = endpoints_.pool();
  const FetchPlan plan = plan_fetch(jobs_, blocks);
  const Deadline patience(1min);
  StopGroup waiting(stop_);
  const std::stop_callback if_late(patience.token(), [&] { waiting.stop(); });
  std::variant<std::unique_ptr<pool::Lease>, pool::Hopeless> choice;
  try {
    const FetchRequest kind = plan.request(blocks, tip_);
    pool::Need need = pool::need_of(kind);
    need.levels = jobs_.front()->levels;
    need.preferred_service = kind.account_search;
    choice = pool.acquire(need, waiting.token());
  } catch (const Cancelled&) {
    if (stop_.stop_requested()) throw;
    throw Error("cannot sample blocks {}: no endpoint is ready", to_string(blocks));
  }
  if (const auto* const hopeless = std::get_if<pool::Hopeless>(&choice)) {
    failure_ = hopeless->reasons;
    return std::nullopt;
  }
  pool::Lease& lease = *std::get<std::unique_ptr<pool::Lease>>(choice);

  RangeSample sample{.conditions = plan.conditions(lease), .serves_receipts = lease.offer().could_prove};
  SliceSizer::Conditions& conditions = sample.conditions;
  conditions.blocks_left = blocks_left;
  conditions.above_finality = blocks.from > tip_.finalized;
  conditions.calls_left = INT64_MAX;
  Slice& slice = sample.slice;
  slice = sizer_.next_slice(conditions);
  const bool reads_each_block = conditions.reads_each_block();
  if (is_sparse_ && !reads_each_block && conditions.limits.range &&
      slice.blocks >= *conditions.limits.range / 4)
    slice = {most_sampled_searches * *conditions.limits.range, *conditions.limits.range, slice.omits_lists};
  const double per_block = std::max(calls_per_block_, reads_each_block ? 2.0 : 0.0);
  if (per_block > 0)
    slice.blocks =
        std::clamp<int64_t>(std::lround(static_cast<double>(allowance) / per_block), 1, slice.blocks);
  if (!reads_each_block)
    slice.blocks = std::min(slice.blocks, most_sampled_searches * slice.blocks_per_request);
  sample.blocks = lease.offer().blocks.first(slice.blocks);
  slice.blocks = sample.blocks.size();

  // Blocks that are far denser than the last may take any number of calls.
  lease.end_after(std::max(most_calls, 2 * allowance));
  const CallCounts before = pool.calls_made();
  const Instant began = Clock::now();
  Fetched fetched;
  const std::optional<Refusal> refusal = endpoints::refusal_of(lease, stop_, [&] {
    fetched = source_->fetch(lease, plan.request(conditions, slice, sample.blocks, tip_));
  });
  if (refusal) {
    failure_ = fmt::format("{}: {}", lease.label(), describe(*refusal));
    sizer_.shrink(conditions);
    pool.judge(lease.id(),
               [&](pool::Health& health) { endpoints::judge_endpoint(health, *refusal, Clock::now()); });
    return std::nullopt;
  }
  sample.blocks.to = fetched.cut_after.value_or(sample.blocks.to);
  slice.blocks = sample.blocks.size();
  sample.cost.seconds = to_seconds(Clock::now() - began);
  sizer_.observe(conditions, slice, fetched, Clock::now() - began);
  // It may have met a limit, and been asked for in narrower searches.
  slice.blocks_per_request =
      std::min(slice.blocks_per_request, learned_limits(lease.id()).range.value_or(max_block));
  conditions.latency = lease.latency();

  for (const auto& [method, count] : pool.calls_made()) {
    const int64_t made = count - (before.contains(method) ? before.at(method) : 0);
    if (made > 0) sample.cost.calls[method] = static_cast<double>(made);
    if (method != search_method && (!fetched.transactions.empty() || !fetched.traces.empty()))
      sample.calls_for_rows[method] = made;
  }
  sample.calls_for_rows[header_method] += fetched.headers_for_logs;
  calls_per_block_ = static_cast<double>(total_of(sample.calls_for_rows)) / static_cast<double>(slice.blocks);
  count_rows(sample, std::move(fetched));
  is_sparse_ = sample.cost.rows < few_rows;
  return sample;
}

void RangeSampler::count_rows(RangeSample& sample, Fetched fetched) const {
  const Job& job = *jobs_.front();
  const auto rows = static_cast<double>(endpoints::row_count(fetched));
  sample.logs_read = fetched.logs_read;
  sample.cost.rows = rows;
  sample.cost.reply_bytes = static_cast<double>(fetched.reply_bytes);
  const auto encoded = job.dataset->encode(job.stream->chain_id, std::move(fetched), {});
  sample.blocks_with_rows = std::ssize(encoded->blocks());
  sample.cost.disk_bytes = static_cast<double>(encoded->byte_count()) +
                           rows * static_cast<double>(job.dataset->table.disk_overhead);
}

}  // namespace ethidx::sync
