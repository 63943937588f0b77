#pragma once

#include "ethidx/pipeline/fork_choice.hpp"
#include "head_lane.hpp"
#include "head_watch.hpp"
#include "reorg.hpp"

namespace ethidx::pipeline {

/// Decides which branch is the chain. It stores that branch's hashes before any of its rows are fetched, so
/// writers can store no other, and it removes what a reorg has orphaned.
class Tracker {
 public:
  struct Outlook {
    Instant answered_at = Clock::now();  ///< When any endpoint last gave its head.
    Instant head_moved_at = answered_at;
    Instant target_moved_at = answered_at;
  };

  Tracker(Run& run, const FollowOptions& options, HeadLane& lane, const std::stop_token& stop);

  /// Keeps the run's tip and the lane's target up to date until it is stopped. Throws DeepFork.
  void track(Guarded<Outlook>& outlook);

 private:
  /// What was made of an endpoint's head.
  struct Verdict {
    Hash32 head{};
    std::optional<Fork> fork;
    std::optional<Instant> higher_since;
  };

  void beat() const;
  void assess(const Sighting& seen, std::span<const Sighting> all);
  void judge_head(pool::Contact& contact, const Sighting& seen, std::span<const Sighting> all);
  bool extend_to(pool::Contact& contact, const Sighting& seen);
  bool adopt(const std::vector<BlockRef>& blocks, RpcId from);
  void move_head(const BlockRef& block, RpcId from);
  std::optional<Hash32> hash_at(pool::Contact& contact, BlockNumber height);
  void ask(RpcId id, const std::function<void(pool::Contact&)>& question);

  void settle_dispute(std::span<const Sighting> all);
  void reorganise(pool::Contact& contact, const Sighting& seen);
  void publish(std::span<const Sighting> all);
  [[nodiscard]] const Verdict* verdict_on(const Sighting& seen) const;

  Run& run_;
  FollowOptions options_;
  HeadLane& lane_;
  std::stop_token stop_;
  Instant began_ = Clock::now();
  store::Session session_;
  std::unique_ptr<ChainSource> source_;
  std::optional<BlockRef> head_;
  Instant moved_at_ = Instant::min();
  Duration block_time_;
  std::map<RpcId, Verdict> verdicts_;
  std::map<RpcId, Instant> assessed_;  ///< The time of each endpoint's last sighting that was looked into.
  bool has_seen_tag_ = false;
  BlockNumber settled_to_ = -1;
  Instant next_settling_;
  HeadWatch watch_;
};

}  // namespace ethidx::pipeline
