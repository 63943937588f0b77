#pragma once

#include "ethidx/model/transaction.hpp"

namespace ethidx {

/// One call, creation or self-destruction within a transaction, the same whichever tracer reported it.
struct Trace {
  BlockNumber block_number = 0;
  int64_t transaction_index = 0;
  int32_t index = 0;  ///< Among the transaction's traces, in the order in which they began.
  Hash32 block_hash{};
  Hash32 transaction_hash{};
  int64_t timestamp_s = 0;
  std::vector<int32_t> path;  ///< Its place among its parent's children, after the parent's own path.
  std::string type;           ///< In lower case, as in `delegatecall`.
  Address from{};
  std::optional<Address> to;
  Uint256 value{};
  Bytes input;
  Bytes output;
  std::optional<int64_t> gas_used;
  std::optional<std::string> error;
  bool reverted = false;  ///< It or an ancestor failed.

  [[nodiscard]] bool is_creation() const { return type == "create" || type == "create2"; }
};

/// A payment from the beacon chain, which belongs to no transaction.
struct Withdrawal {
  BlockNumber block_number = 0;
  Hash32 block_hash{};
  int64_t timestamp_s = 0;
  int64_t index = 0;  ///< It counts through the whole chain.
  int64_t validator_index = 0;
  Address to{};
  int64_t gwei = 0;

  bool operator==(const Withdrawal&) const = default;
};

}  // namespace ethidx
