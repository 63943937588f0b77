#pragma once

#include "ethidx/store/write/indexes.hpp"
#include "round.hpp"

namespace ethidx::sync {

/// Fetches, round by round, what the jobs want and coverage lacks. Beside that it keeps decoding, indexes and
/// factories up to date.
class History {
 public:
  /// What a follower's head lane sees to.
  struct Head {
    /// It is asked before coverage is read, so a block that it leaves out is either stored or missing.
    std::function<RangeSet(const Job&)> takes;
    BlockNumber began_at = 0;  ///< Blocks that are missing from here on go before the backfill.
  };

  explicit History(Run& run, std::optional<Head> head = std::nullopt);
  ~History();
  History(const History&) = delete;
  History& operator=(const History&) = delete;

  /// Removes orphans, looks into what liars have served, and returns whether there is anything to fetch.
  bool plan();
  /// Returns false if the round was cut short, since the plan no longer held.
  bool fetch();
  /// For a bounded run: cross-checks what rests on one endpoint's word. Returns whether that raised a doubt.
  bool review();
  /// Decodes what is left and builds every index.
  void finish();

  /// Those of the last plan, with the other streams that have suspect blocks.
  [[nodiscard]] std::vector<Job> jobs() const { return jobs_.copy(); }
  [[nodiscard]] uint64_t planned_at() const { return round_.planned_at; }
  RangeSet uncovered(const Job& job, const RangeSet& blocks, Verification level);

 private:
  void compare_with_chain();
  [[nodiscard]] std::vector<Job> jobs_with(const std::vector<store::SuspectRange>& suspects,
                                           const std::vector<Stream>& streams) const;
  void start_upkeep();

  Run& run_;
  std::optional<Head> head_;
  pg::Session session_;
  store::IndexKeeper indexes_;
  Guarded<std::vector<Job>> jobs_;
  BlockRange anchored_;
  bool has_planned_ = false;
  std::map<JobKey, std::shared_ptr<SliceSizer>> paces_;
  Outstanding outstanding_;
  Round round_;
  std::atomic<Instant> recheck_at_ = Instant::max();  ///< For orphans that the last plan could not rule out.
  std::vector<std::jthread> upkeep_;
};

}  // namespace ethidx::sync
