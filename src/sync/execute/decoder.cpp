#include "ethidx/sync/decoder.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/signatures/library.hpp"

namespace ethidx::sync {

Decoder::Decoder(const pg::Database& database, const Chain& chain, const DecodingOptions& options,
                 const std::stop_token& stop)
    : chain_id_(chain.id),
      stop_(stop),
      tables_(database, stop),
      catalog_(tables_),
      cache_(catalog_, tables_, options.fourbyte_url),
      session_(database, stop, pg::Use::bulk),
      watch_(database, {"abi_revision", "declarations", "decode_backlog", "parameter_indexes", "signatures"},
             chain.id),
      redecoder_(session_, chain, catalog_, tables_, stop),
      views_(session_, stop) {
  if (options.use_library) {
    for (const auto& entry : signatures::library()) {
      catalog_.add_library(entry.protocol, entry.declaration, entry.lookalikes);
      views_.add_library(entry.protocol, entry.declaration);
    }
  }
  // What an earlier run could not look up, or found unknown long ago, is asked for again.
  cache_.request(session_.run([&](pg::Connection& db) {
    derive::refresh_abis(db, chain_id_, catalog_);
    return store::awaited_topics(db, chain_id_);
  }));
}

store::LogDecoder Decoder::prepare(const std::vector<Log>& logs, const std::stop_token& stop, bool urgent) {
  cache_.prepare(logs, stop, urgent);
  const int64_t abi_revision = catalog_.abi_revision();
  catalog_.store_declarations_of(logs);
  return {abi_revision,
          [this](const Log& log, DecodedLog& decoded) { catalog_.decode(log.body, log.place(), decoded); }};
}

void Decoder::catch_up() {
  if (watch_.take_change() || !views_.is_settled()) decode_due_rows();
}

int64_t Decoder::decode_due_rows() {
  views_.refresh();
  return redecoder_.run_due([this] {
    Heartbeat::beat();
    views_.refresh();
  });
}

int64_t Decoder::finish() {
  if (const size_t left = cache_.finish(stop_); left > 0 && !stop_.stop_requested()) {
    log::warning("{} could not be looked up; the next run, or `ethidx redecode`, decodes their rows",
                 counted(static_cast<int64_t>(left), "signature"));
  }
  const int64_t changed = decode_due_rows();
  views_.finish();
  return changed;
}

}  // namespace ethidx::sync
