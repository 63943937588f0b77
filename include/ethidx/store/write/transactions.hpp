#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/transaction.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/write/partitions.hpp"

namespace ethidx::store {

struct Chunk;

/// Rows of `transactions`, ready for COPY.
class TransactionRows {
 public:
  /// In chain order.
  void add(ChainId chain_id, const Transaction& transaction);

  /// Appends the rows in `blocks` to `out`, as chosen by that stream, and returns how many they are.
  int64_t select(BlockRange blocks, StreamId stream_id, std::string& out) const;

  /// The blocks that have rows, ascending.
  [[nodiscard]] std::vector<BlockNumber> blocks() const;
  [[nodiscard]] size_t byte_count() const { return buffer_.view().size(); }

 private:
  struct Mark {
    size_t end = 0;
    BlockNumber block = 0;
  };

  pg::CopyBuffer buffer_;  // each row without its last column
  std::vector<Mark> marks_;
};

struct WrittenRows {
  int64_t rows = 0;
  RangeSet replaced;  ///< The blocks in which stored rows were rewritten.
};

/// Stores the chunk's transactions in `fresh`, the blocks that its stream lacks at its level. Needs the lock
/// on those blocks, and their partitions.
WrittenRows write_transactions(pg::Connection& db, const Chain& chain, const Chunk& chunk,
                               const RangeSet& fresh);

}  // namespace ethidx::store
