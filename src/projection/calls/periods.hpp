#pragma once

#include <functional>
#include <map>

#include "ethidx/model/chain.hpp"
#include "ethidx/projection/directives.hpp"

// Finds the blocks after which a file with a schedule runs. It does no I/O of its own.
namespace ethidx::projection {

using KnownHeaders = std::map<BlockNumber, BlockRef>;
/// Adds those heights to the known headers.
using ReadHeaders = std::function<void(const RangeSet&)>;

struct PeriodEnd {
  BlockRef last_block;
  int64_t start = 0;  ///< Of the period, in Unix seconds.
};

/// The periods of time whose last block, and the block after it, are both among `heights`. In order.
/// A period without a block ends with the last block before it.
std::vector<PeriodEnd> ends_by_time(const Schedule& schedule, BlockRange heights, const KnownHeaders& known,
                                    const ReadHeaders& read);

/// The periods of `schedule.count` blocks that end among `heights`. In order.
std::vector<PeriodEnd> ends_by_count(const Schedule& schedule, BlockRange heights, const KnownHeaders& known,
                                     const ReadHeaders& read);

}  // namespace ethidx::projection
