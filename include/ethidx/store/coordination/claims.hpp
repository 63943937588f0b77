#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/claim.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/locks.hpp"
#include "ethidx/pg/table_watch.hpp"

namespace ethidx::store {

/// One process's rows of `leases`. They count for as long as it holds a session lock, which PostgreSQL frees
/// if the process freezes.
class ClaimTable {
 public:
  ClaimTable(pg::Session& session, ChainId chain_id)
      : session_(session), chain_id_(chain_id), watch_(session.database(), {"leases"}, chain_id) {}

  /// Stores `own`, and then reads the claims of every live process on the chain, the oldest process first.
  std::vector<StoredClaim> exchange(const std::vector<Claim>& own);

 private:
  void join(pg::Connection& db);
  void store(pg::Connection& db, const std::vector<Claim>& own);
  std::vector<StoredClaim> read(pg::Connection& db) const;

  pg::Session& session_;
  ChainId chain_id_;
  pg::TableWatch watch_;
  std::optional<pg::SessionLock> lock_;
  int64_t process_ = 0;
  std::vector<Claim> stored_;
  std::vector<StoredClaim> last_read_;
};

}  // namespace ethidx::store
