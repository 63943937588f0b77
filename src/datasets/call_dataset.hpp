#pragma once

#include "chosen_rows.hpp"
#include "evm_dataset.hpp"

namespace ethidx::datasets {

/// The encoded rows of a CallDataset.
class CallRows : public store::EncodedRows {
 public:
  /// Adds the columns `method` and `arguments`. `contract` is empty for a creation.
  void add_decoded(pg::CopyBuffer& row, const store::RowDecoder& decoder,
                   const std::optional<Address>& contract, BlockNumber block, ByteView input);

  [[nodiscard]] std::vector<BlockNumber> blocks() const override { return calls.blocks(); }
  [[nodiscard]] size_t byte_count() const override { return calls.byte_count(); }

  ChosenRows calls;
  int64_t abi_revision = 0;
  std::set<Selector> awaited;
};

/// A dataset whose rows are calls: see Table::has_calls.
class CallDataset : public EvmDataset {
 public:
  /// `receivers` are the columns that may name an account which a row is to.
  CallDataset(store::Table described, std::vector<std::string_view> receivers)
      : EvmDataset(std::move(described)), receivers_(std::move(receivers)) {}

  void note_covered(pg::Connection& db, const store::Chunk& chunk, BlockRange blocks) const override;
  void remove_stream(pg::Connection& db, const store::StreamSelection& stream, BlockRange blocks,
                     const std::vector<Sharer>& sharers) const override;
  [[nodiscard]] std::string selected_rows(pg::Connection& db, const store::Selection& selection,
                                          BlockRange blocks) const override;

 protected:
  [[nodiscard]] std::string belongs_to_stream() const override { return "s.id = ANY (e.stream_ids)"; }

 private:
  std::vector<std::string_view> receivers_;
};

/// Of a `numeric` column that is not negative.
Uint256 stored_number(const pg::Row& row, int column);

}  // namespace ethidx::datasets
