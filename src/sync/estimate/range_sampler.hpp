#pragma once

#include "ethidx/sync/estimate.hpp"
#include "plan/fetch_plan.hpp"

namespace ethidx::sync {

constexpr const char* search_method = "eth_getLogs";
constexpr const char* header_method = "eth_getBlockByNumber";

/// One fetch of a few blocks, made as a worker would make it.
struct RangeSample {
  BlockRange blocks;
  SliceSizer::Conditions conditions;
  Slice slice;
  Estimate cost;
  CallCounts calls_for_rows;  ///< Those of its calls that grow with the blocks that have rows.
  int64_t logs_read = 0;
  int64_t blocks_with_rows = 0;
  bool serves_receipts = false;
};

/// How many searches a slice takes if none is refused or repeated.
int64_t count_searches(const SliceSizer::Conditions& conditions, const Slice& slice);

/// Fetches samples from all over some blocks, within a number of calls.
class RangeSampler {
 public:
  RangeSampler(endpoints::Endpoints& endpoints, JobGroup jobs, const chain::Tip& tip, std::stop_token stop)
      : endpoints_(endpoints), jobs_(std::move(jobs)), tip_(tip), stop_(std::move(stop)) {}

  /// At least one, in the order of their blocks. `blocks` must be all final, or none. Throws Error if no
  /// endpoint serves them.
  std::vector<RangeSample> take(const RangeSet& blocks, int64_t most_calls);

 private:
  std::optional<RangeSample> fetch(BlockRange blocks, int64_t blocks_left, int64_t allowance,
                                   int64_t most_calls);
  [[nodiscard]] Limits learned_limits(RpcId id) const;
  void count_rows(RangeSample& sample, Fetched fetched) const;
  [[nodiscard]] int64_t calls_made() const { return total_of(endpoints_.pool().calls_made()); }

  endpoints::Endpoints& endpoints_;
  JobGroup jobs_;
  chain::Tip tip_;
  std::stop_token stop_;
  std::unique_ptr<ChainSource> source_ = endpoints_.make_source();
  SliceSizer sizer_;
  double calls_per_block_ = 0;  ///< For rows, in the last sample.
  bool is_sparse_ = false;      ///< The last sample had few rows.
  std::string failure_;
};

}  // namespace ethidx::sync
