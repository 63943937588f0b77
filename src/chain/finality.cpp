#include "ethidx/chain/finality.hpp"

#include <algorithm>

namespace ethidx::chain {

std::optional<BlockNumber> agreed_tag(std::span<const std::optional<BlockNumber>> given,
                                      BlockNumber by_depth) {
  std::vector<BlockNumber> heights;
  for (const std::optional<BlockNumber>& height : given) {
    if (height) heights.push_back(*height);
  }
  if (heights.empty()) return std::nullopt;
  if (heights.size() == 1 && given.size() > 1) heights.push_back(by_depth);
  std::ranges::sort(heights);
  return heights[(heights.size() - 1) / 2];
}

BlockNumber agreed_head(std::span<const Position> positions, std::optional<BlockNumber> needed) {
  std::vector<BlockNumber> heads;
  std::ranges::transform(positions, std::back_inserter(heads), &Position::head);
  std::ranges::sort(heads, std::greater());
  return heads.size() < 3 || heads[1] < needed.value_or(0) ? heads.at(0) : heads[1];
}

}  // namespace ethidx::chain
