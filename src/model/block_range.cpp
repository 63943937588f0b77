#include "ethidx/model/block_range.hpp"

#include <fmt/core.h>

namespace ethidx {

std::string to_string(BlockRange range) {
  return range.size() == 1 ? std::to_string(range.from) : fmt::format("{}-{}", range.from, range.to);
}

RangeSet::RangeSet(std::initializer_list<BlockRange> ranges) {
  for (const BlockRange range : ranges) add(range);
}

void RangeSet::add(BlockRange range) {
  if (range.empty()) return;
  auto next = ends_.upper_bound(range.to + 1);
  while (next != ends_.begin() && std::prev(next)->second >= range.from - 1) {
    const auto touching = std::prev(next);
    range = {std::min(range.from, touching->first), std::max(range.to, touching->second)};
    ends_.erase(touching);
  }
  ends_.emplace_hint(next, range.from, range.to);
}

void RangeSet::add(const RangeSet& other) {
  for (const auto& [from, to] : other.ends_) add(BlockRange{from, to});
}

void RangeSet::remove(BlockRange range) {
  while (const auto overlap = first_within(range)) {
    const auto holder = std::prev(ends_.upper_bound(overlap->from));
    const BlockRange whole{holder->first, holder->second};
    ends_.erase(holder);
    if (whole.from < range.from) ends_.emplace(whole.from, range.from - 1);
    if (whole.to > range.to) ends_.emplace(range.to + 1, whole.to);
  }
}

void RangeSet::remove(const RangeSet& other) {
  for (const auto& [from, to] : other.ends_) remove(BlockRange{from, to});
}

int64_t RangeSet::block_count() const {
  int64_t count = 0;
  for (const auto& [from, to] : ends_) count += to - from + 1;
  return count;
}

std::optional<BlockRange> RangeSet::first_within(BlockRange range) const {
  auto next = ends_.upper_bound(range.from);
  if (next != ends_.begin() && std::prev(next)->second >= range.from) --next;
  if (next == ends_.end()) return std::nullopt;
  const BlockRange overlap = range.within({next->first, next->second});
  if (overlap.empty()) return std::nullopt;
  return overlap;
}

std::vector<BlockRange> RangeSet::ranges() const {
  std::vector<BlockRange> ranges;
  ranges.reserve(ends_.size());
  for (const auto& [from, to] : ends_) ranges.push_back({from, to});
  return ranges;
}

BlockRange RangeSet::span() const {
  return empty() ? BlockRange{} : BlockRange{ends_.begin()->first, ends_.rbegin()->second};
}

std::string to_string(const RangeSet& blocks, size_t most) {
  const std::vector<BlockRange> ranges = blocks.ranges();
  std::string text;
  for (size_t i = 0; i < std::min(most, ranges.size()); ++i)
    text += (i == 0 ? "" : ", ") + to_string(ranges[i]);
  if (ranges.size() > most) text += fmt::format(" and {} more ranges", ranges.size() - most);
  return text;
}

}  // namespace ethidx
