#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/transaction.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/dataset.hpp"
#include "ethidx/store/write/partitions.hpp"

namespace ethidx::datasets {

/// The columns of `transactions` that come from the chain, in the order of a TransactionRows' row, joined by
/// commas, each after `prefix`. A row ends with `stream_ids`.
std::string transaction_columns(std::string_view prefix = "");

/// Rows of `transactions`, ready for COPY.
class TransactionRows final : public store::EncodedRows {
 public:
  /// In chain order.
  void add(ChainId chain_id, const Transaction& transaction);

  /// Appends the rows in `blocks` to `out`, as chosen by that stream, and returns how many they are.
  int64_t select(BlockRange blocks, StreamId stream_id, std::string& out) const;

  [[nodiscard]] std::vector<BlockNumber> blocks() const override;
  [[nodiscard]] size_t byte_count() const override { return buffer_.view().size(); }

 private:
  struct Mark {
    size_t end = 0;
    BlockNumber block = 0;
  };

  pg::CopyBuffer buffer_;  // each row without its last column
  std::vector<Mark> marks_;
};

}  // namespace ethidx::datasets
