#pragma once

#include "ethidx/evm/bloom.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/model/transaction.hpp"

namespace ethidx::evm {

/// How much of a block, or of its receipts, is read.
enum class Detail { logs, transactions };

/// A block's transactions, without their outcomes.
struct Body {
  std::vector<Transaction> transactions;
  Hash32 root{};
  std::optional<int64_t> false_hash;  ///< The index of one of a known type that does not hash to its hash.
  bool unknown_encodings = false;     ///< One does not hash to its hash, and ethidx may not know its type.
};

struct Header {
  BlockRef ref;
  Bloom bloom{};  ///< All zero where the chain has none.
  Hash32 receipts_root{};
  Hash32 transactions_root{};
  std::vector<Hash32> transactions;
  bool hash_matches = false;    ///< Its fields hash to the hash that it claims.
  bool unknown_fields = false;  ///< It may be from a fork that ethidx does not know.
  Body body;                    ///< Read only for Detail::transactions.
};

/// A receipt, less its logs.
struct ReceiptFacts {
  Hash32 transaction{};
  Hash32 block_hash{};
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
  bool unknown_types = false;
  std::vector<ReceiptFacts> facts;  ///< Read only for Detail::transactions.
};

}  // namespace ethidx::evm
