#pragma once

#include <map>

#include "rpc/node.hpp"

namespace ethidx::evm {

using Headers = std::map<BlockNumber, Header>;

/// The headers that the endpoint gives for those heights. It may lack others, or the chain may.
Headers find_headers(const Node& node, const RangeSet& heights, Detail detail = Detail::logs);

/// The linked headers of `heights`. A height is left out only if the chain has no block there.
Headers read_headers(const Node& node, BlockRange heights, Detail detail = Detail::logs);

std::vector<BlockRef> refs_of(const Headers& headers, BlockRange heights);

}  // namespace ethidx::evm
