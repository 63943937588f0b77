#pragma once

#include <map>

#include "ethidx/model/stream.hpp"

namespace ethidx::store {

/// What a write has done to blocks that readers may have seen before.
struct Rewrite {
  std::map<StreamId, BlockRange> repaired;  ///< By each stream whose rows are now other ones.
  BlockRange redecoded;                     ///< Has the same rows, decoded in another way.
  RangeSet contradicted;                    ///< Had other rows, from an answer that was no weaker.
};

}  // namespace ethidx::store
