#pragma once

#include "ethidx/base/bytes.hpp"
#include "ethidx/model/block_range.hpp"

namespace ethidx {

/// A transaction, joined with its receipt.
struct Transaction {
  BlockNumber block_number = 0;
  int64_t index = 0;
  Hash32 hash{};
};

}  // namespace ethidx
