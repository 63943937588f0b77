#pragma once

#include <map>
#include "ethidx/evm/bloom.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/trace.hpp"

namespace ethidx::evm {

constexpr int32_t blob_type = 3;
constexpr int32_t last_ethereum_type = 4;
constexpr int32_t op_deposit_type = 0x7e;

/// How much of a block, or of its receipts, is read.
enum class Detail { logs, transactions };

/// A block's transactions, without their outcomes.
struct Body {
  std::vector<Transaction> transactions;
  Hash32 root{};
  /// If it has unsigned legacy transactions, which are a chain's own: the root of the others.
  std::optional<Hash32> root_without_system;
  std::optional<int64_t> false_hash;    ///< The index of one of a known type that does not hash to its hash.
  std::optional<int64_t> false_sender;  ///< The index of one whose `from` did not sign it.
  bool unknown_encodings = false;       ///< One does not hash to its hash, and ethidx may not know its type.
  bool lacks_fields = false;            ///< One does not hash to its hash, and came without a field.
  /// The last is Polygon's state sync. The root needs data of it that no call gives.
  bool ends_in_state_sync = false;
};

struct Withdrawals {
  std::vector<Withdrawal> list;
  bool match_root = false;
};

struct Header {
  BlockRef ref;
  Bloom bloom{};  ///< All zero where the chain has none.
  Hash32 receipts_root{};
  Hash32 transactions_root{};
  std::vector<Hash32> transactions;  ///< Each once. A position here is a transaction's index.
  bool hash_matches = false;         ///< Its fields hash to the hash that it claims.
  bool unknown_fields = false;       ///< It may be from a fork that ethidx does not know.
  bool lacks_fields = false;         ///< It came without a field that every header of its fork has.
  bool has_base_fee = false;
  bool has_withdrawals = false;
  bool settles_earlier_blocks = false;  ///< As on Avalanche, its bloom and receipts root are those blocks'.
  Body body;                            ///< Read only for Detail::transactions.
  std::map<std::string_view, Bytes> fields;  ///< Read only with Node::keeps_header_fields.
  Withdrawals withdrawals;                   ///< Read only with Node::keeps_withdrawals.
};

/// A receipt, less its logs.
struct ReceiptFacts {
  Hash32 transaction{};
  Hash32 block_hash{};
  std::optional<BlockNumber> block_number;
  int32_t type = 0;
  std::optional<Address> from;
  int64_t cumulative_gas = 0;
  TransactionOutcome outcome;
};

struct Receipts {
  std::vector<Log> logs;  ///< In the order given.
  std::vector<size_t> log_counts;
  std::vector<Hash32> transactions;
  std::optional<Hash32> block_hash;  ///< As the first one gives it.
  Hash32 root{};
  /// If it has legacy receipts that used no gas, which are a chain's own: the root of the others.
  std::optional<Hash32> root_without_system;
  bool unknown_types = false;
  // What some receipt came without.
  bool lacks_outcome = false;  ///< Its gas, or both its status and its state root.
  bool lacks_state_root = false;
  bool lacks_type = false;
  bool lacks_deposit_version = false;
  // These are read only for Detail::transactions.
  std::vector<ReceiptFacts> facts;
  std::vector<ReceiptFacts> of_other_blocks;
};

}  // namespace ethidx::evm
