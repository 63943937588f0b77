#pragma once

#include <functional>

#include <map>
#include <span>
#include "ethidx/model/stored_chain.hpp"

namespace ethidx::chain {

/// The hash that a branch has at a height: all zeros if it has no block there, and nothing if that cannot be
/// found out.
using HashAt = std::function<std::optional<Hash32>(BlockNumber)>;

/// Where a branch parts from the stored blocks.
struct Fork {
  BlockNumber from = 0;  ///< The first height to remove.
  bool is_below_finality = false;
};

/// Finds where a branch parts from what is stored. It asks for each height once.
class ForkFinder {
 public:
  ForkFinder(StoredChain& stored, HashAt hash_at) : stored_(stored), hash_at_(std::move(hash_at)) {}

  /// Nothing if that cannot be found out.
  std::optional<bool> holds(const BlockRef& block);

  /// For recent blocks in ascending order, of which the last is known not to hold.
  Fork among_recent(std::span<const BlockRef> blocks);

  /// For an anchor or a row that does not hold: the height after the last that does.
  BlockNumber start_of_fork_below(BlockNumber height);

  /// Rows that were fetched after a fork hold, and may lie above older ones that do not. So this tries each
  /// of the blocks with rows that come before `from`, and returns where the fork really begins.
  BlockNumber below_stray_rows(BlockNumber from);

 private:
  std::optional<BlockRef> last_witness(BlockNumber height);
  bool holds_up_to(BlockNumber height);

  StoredChain& stored_;
  HashAt hash_at_;
  std::map<BlockNumber, std::optional<Hash32>> known_;
};

}  // namespace ethidx::chain
