#pragma once

#include "ethidx/derive/redecoder.hpp"
#include "ethidx/derive/view_keeper.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "ethidx/signatures/cache.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::sync {

struct DecodingOptions {
  bool use_library = true;
  std::optional<std::string> fourbyte_url;
};

/// Decodes one chain's logs, for all the workers, decodes stored rows again when more is known, and keeps the
/// typed views.
class Decoder {
 public:
  Decoder(const pg::Database& database, const Chain& chain, const DecodingOptions& options,
          const std::stop_token& stop);

  /// Finds the signatures of the logs, and returns what decodes them. Urgent logs wait for no look-up.
  store::LogDecoder prepare(const std::vector<Log>& logs, const std::stop_token& stop, bool urgent);

  // These two serve one thread at a time.

  /// Takes up changed ABIs, decodes the rows whose signature has arrived, and makes the views that are due.
  void catch_up();
  /// The same, after the look-ups that are under way. Returns the number of rows that changed.
  int64_t finish();

 private:
  int64_t decode_due_rows();

  ChainId chain_id_;
  std::stop_token stop_;
  store::SignatureTables tables_;
  abi::Catalog catalog_;
  signatures::SignatureCache cache_;
  pg::Session session_;
  pg::TableWatch watch_;
  derive::Redecoder redecoder_;
  derive::ViewKeeper views_;
};

}  // namespace ethidx::sync
