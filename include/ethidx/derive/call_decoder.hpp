#pragma once

#include <mutex>

#include "ethidx/derive/function_catalog.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::derive {

/// Keeps a FunctionCatalog in step with the database. Any thread may use it.
class CallDecoder {
 public:
  explicit CallDecoder(ChainId chain_id) : chain_id_(chain_id) {}

  FunctionCatalog& catalog() { return catalog_; }

  /// Takes up changed ABIs, and the stored signatures of those selectors. Returns the revision of the ABIs.
  int64_t prepare(pg::Connection& db, const std::set<Selector>& selectors);

  /// The first blocks of `window` with rows of `table` that the backlog's `topics` mean: as many as one
  /// transaction should take, to which it shortens `window`. Without `topics`, it means all rows.
  BlockRange next_blocks(pg::Connection& db, const store::Table& table, BlockRange& window,
                         const std::optional<std::vector<std::string>>& topics) const;
  /// Decodes those rows again, which must be locked. Returns how many changed.
  int64_t redecode(pg::Connection& db, const store::Table& table, BlockRange blocks,
                   const std::optional<std::vector<std::string>>& topics, std::set<Selector>& awaited);

 private:
  void load_abis(pg::Connection& db);

  ChainId chain_id_;
  FunctionCatalog catalog_;
  std::mutex loading_;
  int64_t abi_revision_ = -1;
  std::map<Address, std::shared_ptr<const std::vector<abi::Declaration>>> verified_;
};

}  // namespace ethidx::derive
