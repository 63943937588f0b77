#pragma once

#include "ethidx/endpoints/chain_view.hpp"
#include "ethidx/store/coverage/suspects.hpp"
#include "ethidx/sync/job.hpp"
#include "ethidx/sync/slice_sizer.hpp"

namespace ethidx::sync {

/// Blocks for which another stream has some of a job's logs stored.
struct ReusedCoverage {
  Stream reused;
  RangeSet blocks;
};

/// What to ask for in the first blocks of a task.
struct Order {
  BlockRange blocks;
  Filter filter;
  std::optional<Children> children;  ///< If set, only their logs count.
  std::vector<StreamId> reused_streams;
  bool is_void = false;                     ///< No log can match, so no endpoint need be asked.
  std::vector<RpcId> liars;                 ///< They served these blocks before.
  std::optional<Verification> disputed_at;  ///< Two answers for these blocks differed, at that level.
  bool joins_transactions = false;

  /// It refers to `children`, so this must outlive it.
  [[nodiscard]] FetchRequest request(TaskCode task, BlockRange part, const chain::Tip& tip) const;
};

/// A job in the hands of a crew.
struct Assignment {
  Job job;
  std::shared_ptr<SliceSizer> pace = std::make_shared<SliceSizer>();
  std::vector<ReusedCoverage> reusable;
  bool others_may_serve = false;  ///< Another process has endpoints that this one cannot reach.
  std::vector<store::SuspectRange> suspects;

  [[nodiscard]] Order order_for(BlockRange blocks) const;
};

std::vector<store::SuspectRange> suspects_of(const Job& job, std::vector<store::SuspectRange> all);

/// Loans for `blocks` of the job from `streams`, as when an address was added to a stream that is stored.
std::vector<ReusedCoverage> find_reusable(pg::Connection& db, const Job& job, BlockRange blocks,
                                          const std::vector<Stream>& streams);

}  // namespace ethidx::sync
