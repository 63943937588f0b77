#pragma once

#include "log_search.hpp"

namespace ethidx::evm {

/// A block that may hold more logs than the endpoint puts in a reply.
struct CrowdedBlock {
  BlockNumber number = 0;
  std::optional<Refusal> refusal;  ///< Without one, `reply` may be whole.
  std::vector<Log> reply;
};

/// Whether someone might have chosen the number as a cap.
bool is_round(int64_t count);

/// Reads the block another way: from its receipts, or by halves of the filter.
std::vector<Log> read_crowded_block(const Node& node, const LogSearch& search, CrowdedBlock block);

/// It is if the filter fails even when it can match nothing, while a short one is served.
bool is_list_too_long(const Node& node, const Filter& filter, BlockNumber block);

}  // namespace ethidx::evm
