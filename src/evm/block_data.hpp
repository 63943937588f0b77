#pragma once

#include "ethidx/evm/bloom.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::evm {

struct Header {
  BlockRef ref;
  Bloom bloom{};  ///< All zero where the chain has none.
  Hash32 receipts_root{};
  std::vector<Hash32> transactions;
  bool hash_matches = false;    ///< Its fields hash to the hash that it claims.
  bool unknown_fields = false;  ///< It may be from a fork that ethidx does not know.
};

struct Receipts {
  std::vector<Log> logs;  ///< In the order given.
  std::vector<size_t> log_counts;
  std::vector<Hash32> transactions;
  Hash32 root{};
  bool unknown_types = false;
};

}  // namespace ethidx::evm
