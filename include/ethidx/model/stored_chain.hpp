#pragma once

#include <optional>
#include <vector>

#include "ethidx/model/chain.hpp"

namespace ethidx {

/// What the database knows of one chain's blocks. Any thread may use it.
///
/// A block that was not final when it was stored has its hash and its parent's kept: it is "recent". Of final
/// blocks only a few hashes are kept, the "anchors". Rows carry their block's hash too.
class StoredChain {
 public:
  virtual ~StoredChain() = default;

  /// Ascending.
  virtual std::vector<BlockRef> recent_blocks(BlockRange heights) = 0;
  virtual std::optional<BlockRef> highest_recent_block() = 0;
  /// Whether the blocks, which ascend, contradict no recent one.
  virtual bool fits(const std::vector<BlockRef>& blocks) = 0;
  /// Whether a follower has seen that recent block become final.
  virtual bool is_marked_final(BlockNumber height) = 0;
  // These two give the highest at or below `height`, without its parent.
  virtual std::optional<BlockRef> last_anchor(BlockNumber height) = 0;
  virtual std::optional<BlockRef> last_block_with_rows(BlockNumber height) = 0;
  /// From the lowest to the highest of `heights` that any stream has stored.
  virtual BlockRange stored_span(BlockRange heights) = 0;

  /// False, with nothing added, if they do not fit.
  virtual bool add_recent_blocks(const std::vector<BlockRef>& blocks) = 0;
  virtual void forget_recent_blocks(BlockRange heights) = 0;
  /// Marks the ancestors of `head` up to `finalized` as final, and returns the highest block so marked.
  virtual std::optional<BlockRef> mark_final(BlockNumber head, BlockNumber finalized) = 0;
  virtual void add_anchor(const BlockRef& block) = 0;
  virtual void forget_anchors(BlockRange heights) = 0;

  /// Removes the rows, coverage and hashes of `heights`, as a reorg.
  virtual void remove(BlockRange heights) = 0;
  /// In one transaction, removes all from `from` on and adds `branch`. False, with nothing done, if the
  /// branch does not fit what is left.
  virtual bool replace(BlockNumber from, const std::vector<BlockRef>& branch, BlockNumber old_head) = 0;
};

}  // namespace ethidx
