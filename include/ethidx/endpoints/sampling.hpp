#pragma once

#include <functional>
#include <random>

#include "ethidx/model/block_range.hpp"

namespace ethidx::endpoints {

/// For each of the ranges, its first block that has a row.
using FirstBlocksWithRows = std::function<RangeSet(const std::vector<BlockRange>&)>;

/// Draws `size` of the blocks at random, or all if they are no more. Where it can, it takes half from those
/// with rows, which may be false, and half from those without, from which rows may have been left out.
RangeSet draw_sample(const RangeSet& blocks, int64_t size, const FirstBlocksWithRows& first_with_rows,
                     std::mt19937_64& random);

}  // namespace ethidx::endpoints
