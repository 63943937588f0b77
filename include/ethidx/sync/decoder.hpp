#pragma once

#include "ethidx/derive/redecoder.hpp"
#include "ethidx/derive/view_keeper.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "ethidx/signatures/cache.hpp"
#include "ethidx/store/catalog/signature_tables.hpp"
#include "ethidx/store/dataset.hpp"
#include "ethidx/sync/function_lookups.hpp"

namespace ethidx::sync {

struct DecodingOptions {
  bool use_library = true;
  std::optional<std::string> fourbyte_url;
};

/// Decodes one chain's logs and calls, for all the workers, decodes stored rows again when more is known, and
/// keeps the typed views.
class Decoder {
 public:
  Decoder(const pg::Database& database, const Chain& chain, const DecodingOptions& options,
          const std::stop_token& stop);

  /// Finds the signatures of the rows, and returns what decodes them. Calls and urgent logs wait for no
  /// look-up.
  store::RowDecoder prepare(const Fetched& rows, const std::stop_token& stop, bool urgent);

  /// Looks up some of the functions that stored calls await. It may wait for 4byte, so it has its own thread.
  void look_up_functions();

  // These two serve one thread at a time.

  /// Takes up changed ABIs, decodes the rows whose signature has arrived, and makes the views that are due.
  void catch_up();
  /// A busy chain has thousands of unknown functions, which a run does not wait for.
  enum class Patience { brief, all_lookups };
  /// The same, after the look-ups that are under way. Returns the number of rows that changed.
  int64_t finish(Patience patience = Patience::brief);

 private:
  int64_t decode_due_rows();

  ChainId chain_id_;
  std::stop_token stop_;
  store::SignatureTables tables_;
  abi::Catalog catalog_;
  signatures::SignatureCache cache_;
  pg::Session session_;
  pg::TableWatch watch_;
  derive::CallDecoder calls_;
  Guarded<std::unique_ptr<FunctionLookups>> function_lookups_;
  pg::TableWatch function_watch_;
  bool has_functions_left_ = true;
  derive::Redecoder redecoder_;
  derive::ViewKeeper views_;
};

}  // namespace ethidx::sync
