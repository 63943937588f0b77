#include "chain_run.hpp"

#include "broker_settings.hpp"
#include "ethidx/app/stream_request.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/endpoints/chain_detection.hpp"
#include "ethidx/queue/local_transport.hpp"
#include "ethidx/signatures/fourbyte.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/sync/serve.hpp"
#include "progress.hpp"
#include "sources.hpp"

namespace ethidx::app {
namespace {

constexpr int64_t default_patience_s = 45;
constexpr int64_t most_workers = 512;

endpoints::EndpointLists lists_for(const FetchSettings& settings, const endpoints::EndpointLists& named,
                                   const Chain& chain, ChainRun::Unnamed unnamed) {
  if (!settings.named.lists.empty()) return named;
  std::vector<store::EndpointList> lists;
  if (unnamed == ChainRun::Unnamed::built_in) {
    lists.push_back({"built-in", built_in_endpoints(chain.id, settings.source)});
    if (lists[0].endpoints.empty())
      throw UsageError("there is no built-in endpoint list for {}; name one with --rpc", chain.name);
  }
  return [lists] { return lists; };
}

std::optional<int> workers_in(const Settings& settings) {
  const std::optional<int64_t> count = settings.number("workers", 0, most_workers);
  if (count == 0 && !broker_settings(settings))
    throw settings.find("workers").value().wrong(
        "with 0 a run only plans, which needs --broker or RABBITMQ_URL");
  return count;
}

}  // namespace

sync::DecodingOptions decoding_options(const Settings& settings) {
  sync::DecodingOptions options{uses_library(settings), std::string(signatures::public_fourbyte_url)};
  const auto service = settings.find("fourbyte");
  if (!service) return options;
  options.fourbyte_url = service->text == "off" ? std::nullopt : std::optional(service->text);
  if (const auto problem = options.fourbyte_url ? net::http_url_problem(service->text) : std::nullopt) {
    throw service->wrong("give a URL or off: {}", *problem);
  }
  return options;
}

FetchSettings::FetchSettings(const Settings& settings)
    : source(settings),
      named(named_endpoints(settings)),
      decoding(decoding_options(settings)),
      workers(workers_in(settings)),
      patience(std::chrono::seconds(
          settings.number("give-up-after", 1, 365 * 86400).value_or(default_patience_s))) {}

Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 const std::stop_token& stop) {
  if (const auto chosen = chosen_chain(settings, stored)) return *chosen;
  if (named.lists.empty()) return chain_named("ethereum").value();
  std::vector<EndpointConfig> usable = named.all();
  std::erase_if(usable, [](const EndpointConfig& one) { return !one.active || !one.takes_calls(); });
  if (usable.empty()) throw UsageError("no endpoint is both active and http or https; name one with --rpc");
  return chain_with_id(endpoints::detect_chain(usable, evm::make_source, stop));
}

ChainRun::ChainRun(FetchSettings settings, const endpoints::EndpointLists& named,
                   const pg::Database& database, const Chain& chain, Unnamed unnamed,
                   const std::stop_token& stop)
    : settings_(std::move(settings)),
      database_(database),
      unnamed_(unnamed),
      group_(stop),
      endpoints_(database, pg::Session(database, stop).run([&](pg::Connection& db) {
        return store::register_chain(db, chain);
      }),
                 lists_for(settings_, named, chain, unnamed), make_source, group_),
      view_(endpoints_, group_) {}

void ChainRun::execute(const chain::Tip& tip, const std::function<void(sync::Run&)>& work) {
  const auto count = static_cast<int64_t>(endpoints_.pool().snapshot().size());
  const char* const unnamed = unnamed_ == Unnamed::built_in ? "built-in public endpoint" : "stored endpoint";
  log::info("{} (chain {}) is at {} {}; using {}", chain().name, chain().id, unit_of(chain().id), tip.head,
            counted(count, settings_.named.lists.empty() ? unnamed : "named endpoint"));
  pg::Session(database_, group_.token()).run([&](pg::Connection& db) {
    store::record_head(db, chain().id, tip.head, tip.finalized);
  });
  with_run(tip, work);
}

void ChainRun::serve(Broker& broker) {
  use_broker(&broker);
  with_run({}, sync::serve);
}

void ChainRun::with_run(const chain::Tip& tip, const std::function<void(sync::Run&)>& work) {
  // `ethidx verify` works alone, though it may share its settings with a run that only plans.
  const std::optional<int> workers =
      broker_ == nullptr && settings_.workers == 0 ? std::nullopt : settings_.workers;
  canonical().take_tip(tip);
  ProgressDisplay display;
  sync::Decoder decoder(database_, chain(), settings_.decoding, group_.token());
  sync::Run run{database_,
                endpoints_,
                decoder,
                metrics_,
                board_,
                group_,
                canonical(),
                {workers, settings_.patience, queue::make_local_transport,
                 [&](const sync::Progress& progress) {
                   progress.totals.duration > 0s ? display.show(progress) : display.clear();
                 },
                 broker_}};
  try {
    work(run);
  } catch (const Cancelled&) {
    group_.rethrow_failure();
    throw;
  }
}

}  // namespace ethidx::app
