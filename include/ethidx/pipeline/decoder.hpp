#pragma once

#include "ethidx/derive/redecoder.hpp"
#include "ethidx/signatures/cache.hpp"
#include "ethidx/store/chunk.hpp"
#include "ethidx/store/signature_tables.hpp"

namespace ethidx::pipeline {

struct DecodingOptions {
  bool use_library = true;
  std::optional<std::string> fourbyte_url;
};

/// How many rows have each event name. The empty name counts those whose signature is unknown.
using EventCounts = std::map<std::string, int64_t, std::less<>>;

/// Decodes one chain's logs, for all the workers, and decodes stored rows again when more is known.
class Decoder {
 public:
  Decoder(const store::Database& database, const Chain& chain, const DecodingOptions& options,
          const std::stop_token& stop);

  /// Fills the chunk's rows, and what the writer must know of their decoding.
  EventCounts encode(const std::vector<Log>& logs, store::Chunk& chunk, const std::stop_token& stop,
                     bool urgent = false);

  // These two serve one thread at a time, and return the number of rows that changed.

  /// Takes up changed ABIs, and decodes the rows whose signature has arrived.
  int64_t catch_up() { return redecoder_.run_due(); }
  /// The same, after the look-ups that are under way.
  int64_t finish();

 private:
  ChainId chain_id_;
  std::stop_token stop_;
  store::SignatureTables tables_;
  abi::Catalog catalog_;
  signatures::SignatureCache cache_;
  derive::Redecoder redecoder_;
};

}  // namespace ethidx::pipeline
