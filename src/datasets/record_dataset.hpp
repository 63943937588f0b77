#pragma once

#include "evm_dataset.hpp"

namespace ethidx::datasets {

/// A dataset whose rows are Records and take no filter. It has only to list its columns and to fetch them.
class RecordDataset : public EvmDataset {
 public:
  /// A record spells a number in decimal, a time in Unix seconds and bytes as 0x and hex.
  enum class Type { text, integer, bigint, numeric, timestamp, bytes };

  struct Column {
    std::string name;
    Type type = Type::text;
  };

  /// The table also has `chain_id`, `block_number` and `block_hash`. The first of `columns` orders a block's
  /// rows.
  RecordDataset(store::Table described, std::vector<Column> columns)
      : EvmDataset(std::move(described)), columns_(std::move(columns)) {}

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(ChainId chain_id, Fetched fetched,
                                                           const store::RowDecoder& decoder) const override;
  void replace(pg::Connection& db, const Chain& chain, std::span<store::Replacement> parts,
               std::span<const store::Partition> partitions) const override;
  [[nodiscard]] Fetched stored_answer(pg::Connection& db, const Stream& stream,
                                      const RangeSet& blocks) const override;

 private:
  void insert(pg::Connection& db, ChainId chain_id, const std::vector<Record>& records) const;

  std::vector<Column> columns_;
};

}  // namespace ethidx::datasets
