#pragma once

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/signature_store.hpp"
#include "ethidx/store/database.hpp"

namespace ethidx::store {

/// `declarations` and `signatures`, on one connection that the threads share.
class SignatureTables final : public SignatureStore {
 public:
  SignatureTables(const Database& database, std::stop_token stop)
      : session_(Session(database, std::move(stop))) {}

  int32_t declaration_id(const DeclarationRecord& record) override;
  std::vector<StoredSignature> find(const std::vector<Hash32>& topics) override;
  void remember_lookup(const StoredSignature& answer) override;
  bool begin_lookup(const Hash32& topic) override;
  void end_lookup(const Hash32& topic) override;

 private:
  Guarded<Session> session_;
};

int32_t store_declaration(Connection& db, const DeclarationRecord& record);

/// Adds the signatures and their declarations. Returns for how many topics that was news.
int64_t import_signatures(Connection& db, std::span<const StoredSignature> signatures);

}  // namespace ethidx::store
