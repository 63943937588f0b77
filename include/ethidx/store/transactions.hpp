#pragma once

#include "ethidx/model/transaction.hpp"
#include "ethidx/store/connection.hpp"
#include "ethidx/store/partitions.hpp"

namespace ethidx::store {

struct Chunk;

/// Rows of `transactions`, ready for COPY.
class TransactionRows {
 public:
  void add(ChainId /*chain_id*/, const Transaction& /*transaction*/) {}
  /// The blocks that have rows, ascending.
  [[nodiscard]] std::vector<BlockNumber> blocks() const { return {}; }
  [[nodiscard]] size_t byte_count() const { return 0; }
};

struct WrittenRows {
  int64_t rows = 0;
  RangeSet replaced;  ///< The blocks in which stored rows were rewritten.
};

/// Stores the chunk's transactions in `fresh`, the blocks that its stream lacks at its level. Needs the lock
/// on those blocks, and their partitions.
inline WrittenRows write_transactions(Connection& /*db*/, const Chain& /*chain*/, const Chunk& /*chunk*/,
                                      const RangeSet& /*fresh*/) {
  return {};
}

}  // namespace ethidx::store
