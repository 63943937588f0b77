#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/pool/pool.hpp"
#include "ethidx/sync/job.hpp"
#include "ethidx/sync/slice_sizer.hpp"

namespace ethidx::sync {

/// What to ask an endpoint for, to get some jobs' rows in the first blocks of a task.
struct FetchPlan {
  /// It refers to this plan, which must outlive it.
  [[nodiscard]] FetchRequest request(BlockRange part, const chain::Tip& tip) const;
  /// The same, made in the way that `slice` says.
  [[nodiscard]] FetchRequest request(const SliceSizer::Conditions& conditions, const Slice& slice,
                                     BlockRange part, const chain::Tip& tip) const;
  /// What the endpoint and the filter decide of the size of a slice. The caller adds what the run does.
  [[nodiscard]] SliceSizer::Conditions conditions(const pool::Lease& lease) const;

  JobGroup jobs;
  BlockRange blocks;
  Filter filter;                            ///< For several jobs, it may match more than they take.
  std::optional<Children> children;         ///< If set, only their logs count.
  std::vector<StreamId> reused_streams;     ///< Their logs are left out, since they are stored.
  bool is_void = false;                     ///< No log can match, so no endpoint need be asked.
  std::vector<RpcId> liars;                 ///< They served these blocks before.
  std::optional<Verification> disputed_at;  ///< Two answers for these blocks differed, at that level.
};

/// The plan ends where a doubt or reused coverage begins or ends, since the next blocks need another.
FetchPlan plan_fetch(const JobGroup& jobs, BlockRange blocks);

/// Fills the job's `suspects` from `all`, and its `reusable` for `blocks` from `streams`, as when an address
/// was added to a stream that is stored.
void read_circumstances(pg::Connection& db, Job& job, BlockRange blocks,
                        const std::vector<store::SuspectRange>& all, const std::vector<Stream>& streams);

}  // namespace ethidx::sync
