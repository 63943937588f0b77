#pragma once

#include <atomic>

#include "ethidx/base/guarded.hpp"
#include "ethidx/chain/fork_finder.hpp"
#include "ethidx/model/chain_source.hpp"

namespace ethidx::chain {

struct Tip {
  BlockNumber head = 0;
  BlockNumber finalized = -1;
  BlockNumber target = -1;  ///< How far a follower goes, once it has weighed the endpoints.
};

/// The endpoints of a chain, speaking with one voice. Any thread may use it. It throws Error if they fail.
class Network {
 public:
  virtual ~Network() = default;
  /// Of those that answer and are on the branch that most have; never none. It waits a little for `needed`.
  virtual std::vector<Position> positions(std::optional<BlockNumber> needed) = 0;
  /// As a `HashAt`, by a vote.
  virtual std::optional<Hash32> hash_at(BlockNumber height) = 0;
};

/// Asks the endpoints where the chain stands.
Tip survey_tip(const Chain& chain, Network& network, std::optional<BlockNumber> needed);

/// Knows which blocks are the chain's: its head, its finality, and whether the stored hashes still hold.
/// Nothing else rolls stored blocks back.
///
/// A bounded run, a worker and `verify` call `survey` and `reconcile`. A follower also calls `extend`,
/// `roll_back` and `advance` in a loop. It does no I/O of its own, and any thread may use it.
class CanonicalChain {
 public:
  /// The tags that one endpoint on the followed branch gives.
  struct Tags {
    std::optional<BlockNumber> finalized;
    std::optional<BlockNumber> safe;
  };

  CanonicalChain(const Chain& chain, Network& network, StoredChain& stored)
      : chain_(chain), network_(network), stored_(stored) {}

  [[nodiscard]] Tip tip() const { return state_.lock()->tip; }
  [[nodiscard]] Tip survey(std::optional<BlockNumber> needed) const {
    return survey_tip(chain_, network_, needed);
  }
  /// For a tip from `survey`, or one that another process has recorded.
  void take_tip(const Tip& tip) { state_.lock()->tip = tip; }
  [[nodiscard]] std::optional<Hash32> agreed_hash(BlockNumber height) const {
    return network_.hash_at(height);
  }

  /// Throws DeepFork unless the chain, as far as `head`, has the blocks that were stored as final.
  void require_final_blocks(BlockNumber head);
  /// The same the first time. Then it removes the recent blocks that the chain has left. With
  /// `is_followed`, those that lead up to the head are left to the follower's loop.
  void reconcile(bool is_followed);
  /// Keeps hashes by which a later start can tell whether the final ones of these blocks still hold. Call it
  /// before they are stored.
  void anchor(BlockRange blocks);
  /// The rows of `mended` have been made those of the chain, which has a deep fork from `fork` on. If no
  /// forked row is left below them, their anchors go, so that the next check looks at the rows.
  void note_mended(BlockRange mended, BlockNumber fork);

  [[nodiscard]] std::optional<BlockRef> highest_block() const { return stored_.highest_recent_block(); }
  /// Whether it contradicts no stored hash.
  [[nodiscard]] bool fits(const BlockRef& block) const { return stored_.fits({block}); }
  /// Stores the hashes of new blocks, so that no writer can store others. False if they do not fit.
  bool extend(const std::vector<BlockRef>& blocks) { return stored_.add_recent_blocks(blocks); }
  /// For a branch that is known up to `head`. Nothing if it has all the recent blocks up to there.
  [[nodiscard]] std::optional<Fork> fork_of(const BlockRef& head, const HashAt& hash_at) const;
  /// Removes the blocks from the fork on, and takes `branch` in their place. False if that does not fit.
  /// Throws DeepFork.
  bool roll_back(const Fork& fork, const std::vector<BlockRef>& branch, BlockNumber old_head);
  /// Moves the tip to `head`. Its target is the block of `tag`, or else `lag` blocks below the head.
  Tip advance(BlockNumber head, std::span<const Tags> tags, BlockTag tag, int64_t lag, Instant now);
  /// Records, at most once a second, which recent blocks have become final.
  void mark_final(Instant now);

 private:
  /// The runs of recent blocks that were found on the chain at one head, by their last hashes.
  struct HeldRuns {
    BlockNumber head = -1;
    std::set<Hash32> ends;
  };

  struct State {
    Tip tip;
    bool has_advanced = false;
    std::optional<Instant> tag_seen_at;
    BlockNumber marked_to = -1;
    Instant next_marking;
    HeldRuns held;
  };

  [[nodiscard]] ForkFinder finder() const;
  [[nodiscard]] std::vector<BlockRef> final_witnesses(BlockNumber head) const;
  /// Returns whether all of the run is on the chain.
  bool reconcile_run(ForkFinder& finder, std::span<const BlockRef> run, const Tip& tip);

  const Chain& chain_;
  Network& network_;
  StoredChain& stored_;
  Guarded<State> state_;
  /// An anchor vouches for all below it, so none is added before the older ones have been checked.
  std::atomic<bool> final_blocks_hold_ = false;
};

}  // namespace ethidx::chain
