#pragma once

#include "headers.hpp"

namespace ethidx::evm {

struct LogSearch {
  RangeSet blocks;
  Filter filter;
  int64_t blocks_per_request = 1;
  /// Those of the blocks that are above finality must be here, and are asked for by hash.
  const Headers* headers = nullptr;
  /// If set, a node's answer is taken only if it knows this block.
  std::optional<Hash32> guard;
};

/// The logs that eth_getLogs finds, in chain order. Requests are narrowed to what the endpoint allows, and a
/// reply that a hidden cap may have cut is asked for again in parts.
std::vector<Log> search_logs(const Node& node, const LogSearch& search);

/// The logs that one call finds, in chain order. Nothing if there are more than the endpoint will give, which
/// shows that it has them.
std::optional<std::vector<Log>> try_logs(const Node& node, BlockRange blocks, const Filter& filter);

/// The filter for the log's contract and topics.
Filter filter_for(const Log& log);

}  // namespace ethidx::evm
