#pragma once

#include <map>
#include "ethidx/base/guarded.hpp"
#include "ethidx/model/signature_store.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/locks.hpp"

namespace ethidx::store {

/// `declarations` and `signatures`. Any thread may use it.
class SignatureTables final : public SignatureStore {
 public:
  SignatureTables(const pg::Database& database, std::stop_token stop)
      : session_(pg::Session(database, std::move(stop))) {}

  std::vector<int32_t> declaration_ids(const std::vector<DeclarationRecord>& records) override;
  std::vector<StoredSignature> find(const std::vector<Hash32>& topics) override;
  void remember_lookups(const std::vector<StoredSignature>& answers) override;
  std::vector<Hash32> begin_lookups(const std::vector<Hash32>& topics) override;
  void end_lookups(const std::vector<Hash32>& topics) override;

 private:
  Guarded<pg::Session> session_;
  std::map<Hash32, pg::SessionLock> lookups_;  ///< Guarded by the same mutex.
};

int32_t store_declaration(pg::Connection& db, const DeclarationRecord& record, bool is_used = false);

/// Adds the signatures and their declarations. Returns for how many topics that was news.
int64_t import_signatures(pg::Connection& db, std::span<const StoredSignature> signatures);

}  // namespace ethidx::store
