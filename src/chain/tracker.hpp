#pragma once

#include "ethidx/chain/following.hpp"
#include "ethidx/chain/fork_choice.hpp"
#include "head_watch.hpp"

namespace ethidx::chain {

/// A follower's loop around the canonical chain. It weighs the heads that the endpoints report, extends the
/// chain by those that fit, and has it rolled back when another branch prevails.
class Tracker {
 public:
  Tracker(const Following& following, const std::stop_token& stop);

  /// Keeps the chain's tip up to date, and tells the listener, until it is stopped. Throws DeepFork or
  /// HeadRemoved.
  void track(Guarded<HeadTimes>& shared_times);

 private:
  /// What was made of an endpoint's head.
  struct Verdict {
    Hash32 head{};
    std::optional<Fork> fork;
    std::optional<Instant> higher_since;
    BlockNumber height = 0;
  };

  void beat() const;
  void assess(const HeadReport& seen, std::span<const HeadReport> all);
  void judge_head(pool::Contact& contact, const HeadReport& seen, std::span<const HeadReport> all);
  bool is_on_agreed_branch(pool::Contact& contact, const HeadReport& seen, std::span<const HeadReport> all);
  bool extend_to(pool::Contact& contact, const HeadReport& seen);
  bool adopt(const std::vector<BlockRef>& blocks, RpcId from);
  void move_head(const BlockRef& block, RpcId from);
  Hash32 hash_at(pool::Contact& contact, BlockNumber height);
  void ask(RpcId id, const std::function<void(pool::Contact&)>& question);

  void settle_dispute(std::span<const HeadReport> all);
  [[nodiscard]] bool outvotes_the_silent(const Fork& fork) const;
  void check_for_reset(std::span<const HeadReport> all);
  void reorganise(pool::Contact& contact, const HeadReport& seen);
  void publish(std::span<const HeadReport> all);
  [[nodiscard]] const Verdict* verdict_on(const HeadReport& seen) const;

  const Following& following_;
  std::stop_token stop_;
  Instant began_ = Clock::now();
  CanonicalChain& canonical_;
  std::unique_ptr<ChainSource> source_;
  std::optional<BlockRef> head_;
  Instant moved_at_ = Instant::min();
  Duration block_time_;
  std::map<RpcId, Verdict> verdicts_;
  std::map<RpcId, Instant> assessed_;  ///< The time of each endpoint's last report that was looked into.
  bool is_shorter_ = false;            ///< At the last check, no endpoint had the head.
  Hash32 checked_for_reset_{};
  Instant next_check_for_reset_;
  HeadWatch watch_;
};

}  // namespace ethidx::chain
