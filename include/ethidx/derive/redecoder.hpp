#pragma once

#include "ethidx/abi/catalog.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::derive {

std::vector<abi::Abi> stored_abis(pg::Connection& db, ChainId chain_id);

/// Gives the catalog the chain's stored ABIs, if they have changed.
void refresh_abis(pg::Connection& db, ChainId chain_id, abi::Catalog& catalog);

/// Works off a chain's backlog of rows to decode again, in short transactions, so that it can be cut off and
/// resumed. It never makes a row's decoding weaker, unless the ABI that decoded it has changed, or the
/// declaration that did is now in doubt.
class Redecoder {
 public:
  Redecoder(pg::Session& session, Chain chain, abi::Catalog& catalog, SignatureStore& signatures,
            const std::stop_token& stop);

  /// Returns the number of rows that changed. That may take hours, so it lets the caller do `between_steps`.
  int64_t run_due(const std::function<void()>& between_steps);

 private:
  struct Step {
    BlockNumber done = 0;
    int64_t changed_rows = 0;
  };

  Step step(pg::Connection& db, const std::vector<store::BacklogEntry>& entries, BlockRange window);
  void load_signatures(const pg::Result& rows);

  pg::Session& session_;
  Chain chain_;
  abi::Catalog& catalog_;
  SignatureStore& signatures_;
  std::stop_token stop_;
  std::set<Hash32> loaded_;
};

}  // namespace ethidx::derive
