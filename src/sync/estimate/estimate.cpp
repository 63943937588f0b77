#include "ethidx/sync/estimate.hpp"

#include <cmath>

#include "plan/sharing.hpp"
#include "range_sampler.hpp"
#include "upkeep/sampler.hpp"

namespace ethidx::sync {
namespace {

// With those that find the chain and examine an endpoint, a dry run stays under 200.
constexpr int64_t calls_for_samples = 150;
constexpr int64_t calls_for_recent_blocks = 24;
// The one figure that only storing rows could measure. It is about what PostgreSQL does on two cores.
constexpr double assumed_rows_per_second = 70'000;
// Of the blocks without a match, about this share have a bloom that does not rule one out.
constexpr double share_of_false_blooms = 0.3;
constexpr double calls_for_anchors = 2;
constexpr auto examination_patience = 10s;

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// What a slice costs where the blocks are like the sample's. Some calls grow with its blocks, some with its
/// searches, and some are made once for each slice.
Estimate cost_of(const Slice& slice, const RangeSample& sample) {
  const double scale = ratio(slice.blocks, sample.slice.blocks);
  const int64_t searches = count_searches(sample.conditions, slice);
  const int64_t sampled_searches = count_searches(sample.conditions, sample.slice);
  const bool reads_each_block =
      sample.conditions.reads_each_block() || !sample.cost.calls.contains(search_method);
  Estimate cost{.rows = scale * sample.cost.rows,
                .disk_bytes = scale * sample.cost.disk_bytes,
                .reply_bytes = scale * sample.cost.reply_bytes,
                .seconds = sample.cost.seconds *
                           (reads_each_block ? 1 : std::max(1.0, ratio(searches, sampled_searches)))};
  for (const auto& [method, count] : sample.cost.calls) {
    double& calls = cost.calls[method] = count;
    if (method == search_method && sampled_searches > 0 && !sample.conditions.above_finality) {
      // Near the head, each search has a second call with it.
      const double for_each_search =
          sampled_searches > 2 && count >= 2.0 * static_cast<double>(sampled_searches) ? 2 : 1;
      calls += for_each_search * static_cast<double>(searches - sampled_searches);
      // A slice with fewer searches than the sample also has fewer replies to ask for again.
      if (for_each_search > 1) calls = std::min(calls, count * ratio(searches, sampled_searches));
    } else if (reads_each_block) {
      calls *= scale;
    } else if (sample.calls_for_rows.contains(method)) {
      calls += (scale - 1) * static_cast<double>(sample.calls_for_rows.at(method));
    }
  }
  return cost;
}

/// Cuts the blocks into slices as the workers would, taking each block to be like the nearest sample.
Estimate extrapolate(const RangeSet& blocks, const std::vector<RangeSample>& samples, int most_workers) {
  Estimate total;
  SliceSizer sizer;
  RangeSet left = blocks;
  auto sample = samples.begin();
  for (int workers = std::min(most_workers, pool::least_sharers); !left.empty();) {
    SliceSizer::Conditions conditions = sample->conditions;
    conditions.workers = workers;
    conditions.blocks_left = left.block_count();
    const Slice planned = sizer.next_slice(conditions);
    Slice slice = planned;
    Estimate cost;
    for (int worker = 0; worker < workers && !left.empty(); ++worker) {
      const BlockRange part = left.ranges().front().first(planned.blocks);
      left.remove(part);
      const BlockNumber middle = part.from + part.size() / 2;
      while (std::next(sample) != samples.end() &&
             std::next(sample)->blocks.from - middle < middle - sample->blocks.to)
        ++sample;
      slice.blocks = part.size();
      cost = cost_of(slice, *sample);
      cost.seconds /= workers;
      total += cost;
    }
    Fetched like_it{.reply_bytes = static_cast<size_t>(cost.reply_bytes),
                    .logs_read = std::llround(ratio(slice.blocks, sample->slice.blocks) *
                                              static_cast<double>(sample->logs_read))};
    if (!sizer.observe(conditions, slice, like_it, from_seconds(cost.seconds * workers)))
      workers = std::min(most_workers, 2 * workers);
  }
  return total;
}

/// What is not proved is compared with a second endpoint, or else a sample of it is proved.
void add_checks(Estimate& cost, const std::vector<RangeSample>& samples, int64_t blocks, int64_t endpoints) {
  const RangeSample& first = samples.front();
  if (first.conditions.level == Verification::receipts) return;
  if (endpoints > 1) {
    for (auto& [method, count] : cost.calls) count *= 2;
    cost.reply_bytes *= 2;
    return;
  }
  if (!first.serves_receipts) return;
  int64_t sampled = 0;
  int64_t with_rows = 0;
  for (const RangeSample& sample : samples) {
    sampled += sample.blocks.size();
    with_rows += sample.blocks_with_rows;
  }
  const auto proved = static_cast<double>(std::min(blocks, sample_blocks));
  const double share = ratio(with_rows, sampled);
  const double matching = std::max(share * proved, std::min(proved / 2, share * static_cast<double>(blocks)));
  cost.calls[header_method] += proved;
  cost.calls["eth_getBlockReceipts"] += matching + share_of_false_blooms * (proved - matching);
}

/// Those that would share their requests.
std::vector<JobGroup> groups_of(const JobGroup& jobs) {
  const std::vector<size_t> classes = sharing_classes(jobs, Lane::backfill);
  std::map<size_t, std::vector<JobGroup>> by_class;
  for (size_t i = 0; i < jobs.size(); ++i) {
    std::vector<JobGroup>& groups = by_class[classes[i]];
    const auto same = std::ranges::find(groups, jobs[i]->blocks,
                                        [](const JobGroup& group) { return group.front()->blocks; });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(jobs[i]);
  }
  std::vector<JobGroup> all;
  for (auto& [number, groups] : by_class) std::ranges::move(groups, std::back_inserter(all));
  return all;
}

/// What the endpoints that are up can do together.
struct Capacity {
  int64_t endpoints = 0;
  int workers = 0;
  double calls_per_second = 0;
};

Capacity capacity_of(const pool::Pool& pool) {
  Capacity capacity;
  for (const pool::Endpoint& endpoint : pool.snapshot()) {
    if (!endpoint.is_up()) continue;
    const std::optional<double> rate = endpoint.traffic->lock()->rate.in_force();
    ++capacity.endpoints;
    capacity.workers += std::min(endpoint.config.slots, rate ? pool::least_sharers : default_slots);
    capacity.calls_per_second += rate.value_or(INFINITY);
  }
  capacity.workers = std::max(1, capacity.workers);
  return capacity;
}

}  // namespace

Estimate& Estimate::operator+=(const Estimate& more) {
  for (const auto& [method, count] : more.calls) calls[method] += count;
  rows += more.rows;
  disk_bytes += more.disk_bytes;
  reply_bytes += more.reply_bytes;
  seconds += more.seconds;
  return *this;
}

CallCounts Estimate::whole_calls() const {
  CallCounts whole;
  for (const auto& [method, count] : calls) {
    if (count >= 0.5) whole[method] = std::llround(count);
  }
  return whole;
}

Estimate estimate_run(endpoints::Endpoints& endpoints, const JobGroup& jobs, const chain::Tip& tip,
                      const std::stop_token& stop) {
  pool::Pool& pool = endpoints.pool();
  const std::vector<JobGroup> groups = groups_of(jobs);
  RangeSet wanted;
  for (const auto& job : jobs) wanted.add(job->blocks);
  if (!wanted.empty()) pool.set_blocks(wanted.span());
  const auto awaits_examination = [](const pool::Endpoint& one) {
    return one.is_up() && one.health.examination_due;
  };
  for (const Instant until = Clock::now() + examination_patience;
       !wanted.empty() && Clock::now() < until && std::ranges::any_of(pool.snapshot(), awaits_examination);) {
    if (!sleep_for(10ms, stop)) throw Cancelled();
  }

  Estimate total;
  // A run starts with the same calls as this has.
  for (const auto& [method, count] : pool.calls_made()) total.calls[method] = static_cast<double>(count);
  for (const JobGroup& group : groups) {
    const Job& job = *group.front();
    const RangeSet recent = job.blocks.within({{tip.finalized + 1, max_block}});
    RangeSet final_blocks = job.blocks;
    final_blocks.remove(recent);
    const int64_t for_recent = recent.empty() ? 0 : calls_for_recent_blocks;
    Estimate cost;
    std::vector<RangeSample> all;
    for (const auto& [blocks, calls] :
         {std::pair(final_blocks, calls_for_samples - for_recent), std::pair(recent, for_recent)}) {
      if (blocks.empty()) continue;
      const std::vector<RangeSample> samples =
          RangeSampler(endpoints, group, tip, stop).take(blocks, calls / std::ssize(groups));
      cost += extrapolate(blocks, samples, capacity_of(pool).workers);
      all.insert(all.end(), samples.begin(), samples.end());
    }
    if (job.levels.cross_checked)
      add_checks(cost, all, job.blocks.block_count(), capacity_of(pool).endpoints);
    total += cost;
  }

  if (family_of(endpoints.chain().id).has_forks && !groups.empty())
    total.calls[header_method] += calls_for_anchors;
  total.seconds =
      std::max({total.seconds, total.rows / assumed_rows_per_second,
                static_cast<double>(total_of(total.whole_calls())) / capacity_of(pool).calls_per_second});
  return total;
}

}  // namespace ethidx::sync
