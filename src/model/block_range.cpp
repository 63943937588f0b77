#include "ethidx/model/block_range.hpp"

#include <fmt/core.h>

namespace ethidx {

std::string to_string(BlockRange range) {
  return range.size() == 1 ? std::to_string(range.from) : fmt::format("{}-{}", range.from, range.to);
}

RangeSet::RangeSet(std::vector<BlockRange> ranges) {
  if (!std::ranges::is_sorted(ranges, {}, &BlockRange::from))
    std::ranges::sort(ranges, {}, &BlockRange::from);
  for (const BlockRange range : ranges) add(range);
}

void RangeSet::add(BlockRange range) {
  if (range.empty()) return;
  const auto first = std::ranges::lower_bound(ranges_, range.from - 1, {}, &BlockRange::to);
  auto last = first;
  for (; last != ranges_.end() && last->from - 1 <= range.to; ++last)
    range = {std::min(range.from, last->from), std::max(range.to, last->to)};
  ranges_.insert(ranges_.erase(first, last), range);
}

void RangeSet::add(const RangeSet& other) {
  std::vector<BlockRange> both;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(both), {}, &BlockRange::from,
                     &BlockRange::from);
  *this = RangeSet(std::move(both));
}

void RangeSet::remove(BlockRange range) {
  if (!overlaps(range)) return;
  const auto first = std::ranges::lower_bound(ranges_, range.from, {}, &BlockRange::to);
  const auto last = std::ranges::upper_bound(ranges_, range.to, {}, &BlockRange::from);
  const BlockRange whole{first->from, std::prev(last)->to};
  auto next = ranges_.erase(first, last);
  if (whole.to > range.to) next = ranges_.insert(next, {range.to + 1, whole.to});
  if (whole.from < range.from) ranges_.insert(next, {whole.from, range.from - 1});
}

void RangeSet::remove(const RangeSet& other) {
  std::vector<BlockRange> kept;
  for (BlockRange rest : ranges_) {
    while (const auto taken = other.first_within(rest)) {
      if (taken->from > rest.from) kept.push_back({rest.from, taken->from - 1});
      rest.from = taken->to + 1;
    }
    if (!rest.empty()) kept.push_back(rest);
  }
  ranges_ = std::move(kept);
}

RangeSet RangeSet::first(int64_t count) const {
  RangeSet taken;
  for (auto range = ranges_.begin(); range != ranges_.end() && count > 0; count -= range++->size())
    taken.add(range->first(count));
  return taken;
}

RangeSet RangeSet::within(const RangeSet& other) const {
  RangeSet apart = *this;
  apart.remove(other);
  RangeSet both = *this;
  both.remove(apart);
  return both;
}

int64_t RangeSet::block_count() const {
  int64_t count = 0;
  for (const BlockRange range : ranges_) count += range.size();
  return count;
}

std::optional<BlockRange> RangeSet::first_within(BlockRange range) const {
  const auto next = std::ranges::lower_bound(ranges_, range.from, {}, &BlockRange::to);
  if (next == ranges_.end() || !range.overlaps(*next)) return std::nullopt;
  return range.within(*next);
}

BlockRange RangeSet::span() const {
  return empty() ? BlockRange{} : BlockRange{ranges_.front().from, ranges_.back().to};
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
