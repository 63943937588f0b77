#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ethidx {

using BlockNumber = int64_t;

/// Higher than any real block, and low enough that sums of block numbers cannot overflow.
constexpr BlockNumber max_block = BlockNumber{1} << 53;

/// Both ends are included.
struct BlockRange {
  BlockNumber from = 0;
  BlockNumber to = -1;

  [[nodiscard]] bool empty() const { return to < from; }
  [[nodiscard]] int64_t size() const { return empty() ? 0 : to - from + 1; }
  [[nodiscard]] bool contains(BlockNumber block) const { return from <= block && block <= to; }
  [[nodiscard]] BlockRange first(int64_t count) const { return {from, from + std::min(count, size()) - 1}; }
  [[nodiscard]] BlockRange within(BlockRange other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  [[nodiscard]] bool overlaps(BlockRange other) const { return !within(other).empty(); }
  bool operator==(const BlockRange&) const = default;
};

constexpr BlockRange all_blocks{0, max_block};

/// "7" or "100-199", without separators so that it can be pasted into flags.
std::string to_string(BlockRange range);

/// A set of blocks, kept as disjoint ranges that do not touch.
class RangeSet {
 public:
  RangeSet() = default;
  RangeSet(std::initializer_list<BlockRange> ranges) : RangeSet(std::vector(ranges)) {}
  /// In any order, and they may overlap.
  explicit RangeSet(std::vector<BlockRange> ranges);

  void add(BlockRange range);
  void add(const RangeSet& other);
  void remove(BlockRange range);
  void remove(const RangeSet& other);

  [[nodiscard]] RangeSet first(int64_t count) const;
  /// The blocks that are in both.
  [[nodiscard]] RangeSet within(const RangeSet& other) const;
  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] int64_t block_count() const;
  [[nodiscard]] std::optional<BlockRange> first_within(BlockRange range) const;
  [[nodiscard]] bool overlaps(BlockRange range) const { return first_within(range).has_value(); }
  [[nodiscard]] bool contains(BlockNumber block) const { return overlaps({block, block}); }
  [[nodiscard]] std::vector<BlockRange> ranges() const { return ranges_; }
  /// From the lowest block to the highest.
  [[nodiscard]] BlockRange span() const;
  bool operator==(const RangeSet&) const = default;

 private:
  std::vector<BlockRange> ranges_;  // ascending
};

/// The first `most` ranges, and how many more there are.
std::string to_string(const RangeSet& blocks, size_t most = 20);

}  // namespace ethidx
