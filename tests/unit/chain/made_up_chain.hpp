#pragma once

#include <map>

#include "ethidx/chain/canonical_chain.hpp"

namespace ethidx::chain {

/// A chain whose blocks are on fork 1 up to a height, and on fork 2 from there.
struct MadeUpNetwork final : Network {
  [[nodiscard]] Hash32 hash_of(BlockNumber height) const {
    if (height < 0) return {};
    return {static_cast<uint8_t>(height < fork_at ? 1 : 2), static_cast<uint8_t>(height),
            static_cast<uint8_t>(height >> 8)};
  }
  [[nodiscard]] BlockRef block(BlockNumber height) const {
    return {height, hash_of(height), hash_of(height - 1)};
  }

  std::vector<Position> positions(std::optional<BlockNumber> /*needed*/) override { return heard; }
  std::optional<Hash32> hash_at(BlockNumber height) override {
    ++questions;
    return height < earliest ? std::nullopt : std::optional(hash_of(height));
  }

  std::vector<Position> heard;
  BlockNumber fork_at = max_block;
  BlockNumber earliest = 0;
  int questions = 0;
};

struct ChainInMemory final : StoredChain {
  using Blocks = std::map<BlockNumber, BlockRef>;

  static std::optional<BlockRef> last_of(const Blocks& blocks, BlockNumber height) {
    const auto after = blocks.upper_bound(height);
    return after == blocks.begin() ? std::nullopt : std::optional(std::prev(after)->second);
  }
  static void erase(Blocks& blocks, BlockRange heights) {
    std::erase_if(blocks, [&](const auto& entry) { return heights.contains(entry.first); });
  }

  std::vector<BlockRef> recent_blocks(BlockRange heights) override {
    std::vector<BlockRef> found;
    for (const auto& [height, block] : recent) {
      if (heights.contains(height)) found.push_back(block);
    }
    return found;
  }
  std::optional<BlockRef> highest_recent_block() override { return last_of(recent, max_block); }
  bool fits(const std::vector<BlockRef>& blocks) override {
    const auto before = recent.find(blocks.front().number - 1);
    return before == recent.end() || before->second.hash == blocks.front().parent_hash;
  }
  bool is_marked_final(BlockNumber height) override { return height <= marked_to; }
  std::optional<BlockRef> last_anchor(BlockNumber height) override { return last_of(anchors, height); }
  std::optional<BlockRef> last_block_with_rows(BlockNumber height) override { return last_of(rows, height); }
  BlockRange stored_span(BlockRange heights) override { return covered.within({heights}).span(); }
  bool add_recent_blocks(const std::vector<BlockRef>& blocks) override {
    if (!fits(blocks)) return false;
    for (const BlockRef& block : blocks) recent[block.number] = block;
    return true;
  }
  void forget_recent_blocks(BlockRange heights) override { erase(recent, heights); }
  std::optional<BlockRef> mark_final(BlockNumber /*head*/, BlockNumber finalized) override {
    marked_to = finalized;
    return last_of(recent, finalized);
  }
  void add_anchor(const BlockRef& block) override { anchors[block.number] = block; }
  void forget_anchors(BlockRange heights) override { erase(anchors, heights); }
  void remove(BlockRange heights) override {
    for (Blocks* const blocks : {&recent, &anchors, &rows}) erase(*blocks, heights);
    covered.remove(heights);
  }
  bool replace(BlockNumber from, const std::vector<BlockRef>& branch, BlockNumber /*old_head*/) override {
    remove({from, max_block});
    return add_recent_blocks(branch);
  }

  Blocks recent;
  Blocks anchors;
  Blocks rows;
  RangeSet covered;
  BlockNumber marked_to = -1;
};

}  // namespace ethidx::chain
