#include "chain_run.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/datasets/registry.hpp"
#include "ethidx/endpoints/chain_detection.hpp"
#include "ethidx/evm/source.hpp"
#include "ethidx/queue/local_transport.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "ethidx/store/catalog/endpoints.hpp"
#include "ethidx/sync/serve.hpp"
#include "outside_services.hpp"
#include "terminal/progress.hpp"

namespace ethidx::cli {
namespace {

endpoints::EndpointLists lists_for(const FetchSettings& settings, const endpoints::EndpointLists& named,
                                   const Chain& chain, ChainRun::Unnamed unnamed) {
  if (!settings.named.lists.empty()) return named;
  std::vector<store::EndpointList> lists;
  if (unnamed == ChainRun::Unnamed::built_in)
    lists.push_back({"built-in", required_built_in_endpoints(chain, settings.source)});
  return [lists] { return lists; };
}

}  // namespace

std::vector<EndpointConfig> required_built_in_endpoints(const Chain& chain, const Settings& settings) {
  std::vector<EndpointConfig> endpoints = built_in_endpoints(chain.id, settings);
  if (endpoints.empty())
    throw UsageError("there is no built-in endpoint list for {}; name one with --rpc", chain.name);
  return endpoints;
}

std::vector<StoredEndpoint> unstored_endpoints(const FetchSettings& settings, const Chain& chain) {
  std::vector<StoredEndpoint> listed;
  for (const EndpointConfig& config : settings.named.lists.empty()
                                          ? required_built_in_endpoints(chain, settings.source)
                                          : settings.named.all())
    listed.push_back({std::ssize(listed) + 1, config});
  return listed;
}

Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 const std::stop_token& stop) {
  if (const auto chosen = chosen_chain(settings, stored)) return *chosen;
  if (named.lists.empty()) return chain_named("ethereum").value();
  std::vector<EndpointConfig> usable = named.all();
  std::erase_if(usable, [](const EndpointConfig& one) { return !one.active || !one.takes_calls(); });
  if (usable.empty()) throw UsageError("no endpoint is both active and http or https; name one with --rpc");
  return chain_with_id(endpoints::detect_chain(usable, evm::make_source, stop));
}

Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 pg::Session& session) {
  if (const auto chosen = chosen_chain(settings, stored)) return *chosen;
  try {
    return find_chain(settings, named, stored, session.stop_token());
  } catch (const Error&) {
    std::vector<std::string> urls;
    std::ranges::transform(named.all(), std::back_inserter(urls), &EndpointConfig::url);
    const auto known =
        session.run([&](pg::Connection& db) { return store::chain_with_added_endpoints(db, urls); });
    if (!known) throw;
    return chain_with_id(*known);
  }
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
                 lists_for(settings_, named, chain, unnamed), datasets::make_source, group_),
      view_(endpoints_, group_) {}

void ChainRun::execute(const chain::Tip& tip, const std::function<void(sync::Run&)>& work) {
  const auto count = static_cast<int64_t>(endpoints_.pool().snapshot().size());
  const char* const unnamed = unnamed_ == Unnamed::built_in ? "built-in public endpoint" : "stored endpoint";
  const char* const named = count > std::ssize(settings_.named.all()) ? "endpoint" : "named endpoint";
  log::info("{} (chain {}) is at {} {}; using {}", chain().name, chain().id, unit_of(chain().id), tip.head,
            counted(count, settings_.named.lists.empty() ? unnamed : named));
  pg::Session(database_, group_.token()).run([&](pg::Connection& db) {
    store::record_head(db, chain().id, tip.head, tip.finalized);
  });
  with_run(tip, work);
}

void ChainRun::name_outside_services() {
  if (!family_of(chain().id).has_logs) return;
  std::call_once(naming_services_, log_outside_services, contracts_.explorers,
                 settings_.decoding.fourbyte_url);
}

void ChainRun::serve(Broker& broker) {
  use_broker(&broker);
  with_run({}, sync::serve);
}

void ChainRun::with_run(const chain::Tip& tip, const std::function<void(sync::Run&)>& work) {
  // `ethidx verify` works alone, though it may share its settings with a run that only plans.
  const std::optional<int> workers =
      broker_ == nullptr && settings_.workers == 0 ? std::nullopt : settings_.workers;
  name_outside_services();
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
                {workers, settings_.writers, settings_.patience, queue::make_local_transport,
                 [&](const sync::Progress& progress) {
                   progress.totals.duration > 0s ? display.show(progress) : display.clear();
                 },
                 broker_, contracts_}};
  try {
    work(run);
  } catch (const Cancelled&) {
    group_.rethrow_failure();
    throw;
  }
}

}  // namespace ethidx::cli
