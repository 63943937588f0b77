#pragma once

#include "ethidx/base/bytes.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx {

/// Big-endian.
using Uint256 = std::array<uint8_t, 32>;

/// What a receipt says of its transaction.
struct TransactionOutcome {
  std::optional<bool> succeeded;  ///< Receipts before Byzantium do not say.
  int64_t gas_used = 0;
  std::optional<Address> created;
  std::optional<Uint256> effective_gas_price;
  std::optional<Uint256> blob_gas_used;
  std::optional<Uint256> blob_gas_price;
  std::optional<Uint256> l1_fee;
};

/// A transaction, joined with its receipt.
struct Transaction {
  BlockNumber block_number = 0;
  int64_t index = 0;
  Hash32 hash{};
  Hash32 block_hash{};
  int64_t timestamp_s = 0;
  int32_t type = 0;
  Address from{};
  std::optional<Address> to;
  Uint256 value{};
  Bytes input;
  std::optional<Uint256> nonce;
  std::optional<Uint256> gas_limit;
  std::optional<Uint256> gas_price;
  std::optional<Uint256> max_fee_per_gas;
  std::optional<Uint256> max_priority_fee_per_gas;
  std::optional<Uint256> max_fee_per_blob_gas;
  TransactionOutcome outcome;
};

}  // namespace ethidx
