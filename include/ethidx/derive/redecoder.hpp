#pragma once

#include "ethidx/abi/catalog.hpp"
#include "ethidx/derive/call_decoder.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/store/catalog/backlog.hpp"

namespace ethidx::derive {

std::vector<abi::Abi> stored_abis(pg::Connection& db, ChainId chain_id);

/// Gives the catalog the chain's stored ABIs, if they have changed.
void refresh_abis(pg::Connection& db, ChainId chain_id, abi::Catalog& catalog);

/// The blocks of the first `most_rows` rows in `window`. If there may be more, it ends `window` with them.
/// `rows` is SQL from FROM on, which takes the chain, the first and last block and the topics.
BlockRange first_blocks_to_redecode(pg::Connection& db, std::string_view rows, ChainId chain_id,
                                    BlockRange& window, const std::optional<std::vector<std::string>>& topics,
                                    int64_t most_rows);

/// Works off a chain's backlog of rows to decode again, in short transactions, so that it can be cut off and
/// resumed. It never makes a row's decoding weaker, unless the ABI that decoded it has changed, or the
/// declaration that did is now in doubt.
class Redecoder {
 public:
  Redecoder(pg::Session& session, Chain chain, abi::Catalog& catalog, SignatureStore& signatures,
            CallDecoder& calls, const std::stop_token& stop);

  /// Returns the number of rows that changed. That may take hours, so it lets the caller do `between_steps`.
  int64_t run_due(const std::function<void()>& between_steps);

 private:
  struct Step {
    BlockNumber done = 0;
    int64_t changed_rows = 0;
  };

  Step step(pg::Connection& db, const std::vector<store::BacklogEntry>& entries, BlockRange window);
  int64_t redecode_events(pg::Connection& db, BlockRange blocks,
                          const std::optional<std::vector<std::string>>& topics, RangeSet& changed_blocks,
                          std::vector<Hash32>& lost_topics);
  void load_signatures(const pg::Result& rows);

  pg::Session& session_;
  Chain chain_;
  abi::Catalog& catalog_;
  SignatureStore& signatures_;
  CallDecoder& calls_;
  std::vector<const store::Table*> call_tables_;  ///< Those that have rows.
  std::stop_token stop_;
  std::set<Hash32> loaded_;
};

}  // namespace ethidx::derive
