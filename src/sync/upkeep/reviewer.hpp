#pragma once

#include "ethidx/endpoints/cross_check.hpp"
#include "ethidx/store/coverage/unconfirmed.hpp"
#include "ethidx/sync/slice_sizer.hpp"
#include "sampler.hpp"

namespace ethidx::sync {

/// Checks the stored blocks of cross-checked jobs that rest on one endpoint's word: new blocks, and those for
/// which no second endpoint was at hand. It compares them with a second endpoint's answer if it can, and
/// otherwise proves a sample. What it finds wrong becomes suspect, for the planner to fetch again.
/// It serves one thread.
class Reviewer {
 public:
  Reviewer(Run& run, pg::Session& session, const std::stop_token& stop)
      : run_(run), session_(session), stop_(stop), sampler_(run, session, stop) {}

  /// For a bounded run that has stored all it can. Throws DeepFork.
  void review_all();
  /// For a follower, again and again. While `is_backfilling`, samples are rare. Throws DeepFork.
  void review_some(bool is_backfilling);

 private:
  struct Memory {
    SliceSizer sizer;
    std::map<std::vector<RpcId>, int64_t> sampled;  ///< How many blocks, by their sources.
    RangeSet put_off;                               ///< No second endpoint could answer for them.
    Instant put_off_until;
    Instant next_sample;
  };

  /// Jobs that can share a fetch, and have the same blocks on the word of the same endpoints.
  struct Batch : store::UnconfirmedBlocks {
    JobGroup jobs;
  };

  [[nodiscard]] JobGroup cross_checked_jobs() const;
  /// `skipped` gives the blocks of a job that are to be left out.
  std::vector<Batch> batches_of(const JobGroup& jobs, const std::function<RangeSet(const Job&)>& skipped);
  [[nodiscard]] int count_endpoints() const;
  void compare_neglected();
  void compare_all(const JobGroup& jobs);
  BlockRange compare_first(const Batch& batch, BlockRange blocks);
  std::pair<Fetched, RangeSet> confirm_equal_blocks(const Batch& batch, const endpoints::Testimony& other,
                                                    const RangeSet& blocks);
  void sample_all(const JobGroup& jobs, BlockNumber up_to, bool is_last_chance);
  void sample(const Batch& batch, bool is_last_chance);
  void blame(const Batch& batch, const Sampler::Result& result);
  void dispute(const Batch& batch, const RangeSet& blocks);

  Run& run_;
  pg::Session& session_;
  std::stop_token stop_;
  Sampler sampler_;
  std::unique_ptr<ChainSource> source_ = run_.endpoints.make_source();
  endpoints::CrossCheck check_{{run_.endpoints.pool(), run_.endpoints.quorum(), *source_, stop_},
                               run_.chain()};
  std::map<JobKey, Memory> memories_;
  Instant next_look_at_neglected_;
  Instant began_ = Clock::now();
};

}  // namespace ethidx::sync
