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
      calls_(chain.id),
      function_watch_(database, {"decode_backlog"}, chain.id),
      redecoder_(session_, chain, catalog_, tables_, calls_, stop),
      views_(session_, stop) {
  if (options.fourbyte_url)
    *function_lookups_.lock() =
        std::make_unique<FunctionLookups>(database, chain.id, *options.fourbyte_url, stop);
  if (options.use_library) {
    calls_.catalog().add_library(signatures::library_functions());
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

store::RowDecoder Decoder::prepare(const Fetched& rows, const std::stop_token& stop, bool urgent) {
  if (!rows.transactions.empty() || !rows.traces.empty()) {
    std::set<Selector> selectors;
    const auto add_selectors = [&](const auto& calls) {
      for (const auto& call : calls) {
        if (const auto selector = derive::selector_in(call.input)) selectors.insert(*selector);
      }
    };
    add_selectors(rows.transactions);
    add_selectors(rows.traces);
    const int64_t abi_revision = pg::Session(session_.database(), stop).run([&](pg::Connection& db) {
      return calls_.prepare(db, selectors);
    });
    return {.abi_revision = abi_revision,
            .decode_call = [this](const CallData& call) { return calls_.catalog().decode(call); }};
  }
  cache_.prepare(rows.logs, stop, urgent);
  const int64_t abi_revision = catalog_.abi_revision();
  catalog_.store_declarations_of(rows.logs);
  return {abi_revision,
          [this](const Log& log, DecodedLog& decoded) { catalog_.decode(log.body, log.place(), decoded); }};
}

void Decoder::look_up_functions() {
  const auto lookups = function_lookups_.lock();
  if (!*lookups || !(function_watch_.take_change() || has_functions_left_) || !(*lookups)->is_due()) return;
  // Each round's answers cost one pass over the stored calls that await them.
  has_functions_left_ = (*lookups)->run(Clock::now() + 5s) > 0;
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

int64_t Decoder::finish(Patience patience) {
  size_t left = cache_.finish(stop_);
  if (const auto lookups = function_lookups_.lock(); *lookups)
    left += (*lookups)->run(patience == Patience::brief ? Clock::now() + 10s : Instant::max());
  if (left > 0 && !stop_.stop_requested()) {
    log::warning("{} could not be looked up; the next run, or `ethidx redecode`, decodes their rows",
                 counted(static_cast<int64_t>(left), "signature"));
  }
  const int64_t changed = decode_due_rows();
  views_.finish();
  return changed;
}

}  // namespace ethidx::sync
