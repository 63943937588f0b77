#pragma once

#include "ethidx/evm/rows.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {

/// A dataset of the EVM family.
class EvmDataset : public store::Dataset {
 public:
  using Dataset::Dataset;

  /// Gets the rows from one endpoint, and verifies them at the level of the request. Throws Refused.
  [[nodiscard]] virtual Fetched fetch(const evm::Node& node, const FetchRequest& request) const = 0;
};

inline store::Table::Index index_by_time() {
  return {"_time", "USING brin (block_timestamp)"};
}

inline store::Table::Index index_by_transaction() {
  return {"_transaction", "(transaction_hash)"};
}

inline store::Table::Index index_by_sender() {
  return {"_from", "(from_address, block_number)"};
}

inline store::Table::Index index_by_receiver() {
  return {"_to", "(to_address, block_number)"};
}

/// The columns of an event, a transaction or a trace that tell where it comes from.
constexpr std::string_view origin_columns =
    "block_hash, transaction_hash, floor(extract(epoch FROM block_timestamp))::bigint";

}  // namespace ethidx::datasets
