#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/claim.hpp"
#include "ethidx/store/database.hpp"

namespace ethidx::store {

/// One process's rows of `leases`. They count for as long as its session lives, which PostgreSQL ends if the
/// process freezes.
class ClaimTable {
 public:
  ClaimTable(Session& session, ChainId chain_id) : session_(session), chain_id_(chain_id) {}

  /// Stores `own`, and then reads the claims of every live process on the chain, the oldest process first.
  std::vector<StoredClaim> exchange(const std::vector<Claim>& own);

 private:
  void join(Connection& db);
  void store(Connection& db, const std::vector<Claim>& own);
  std::vector<StoredClaim> read(Connection& db) const;

  Session& session_;
  ChainId chain_id_;
  int joined_in_generation_ = 0;
  int64_t process_ = 0;
  std::vector<Claim> stored_;
};

}  // namespace ethidx::store
