#include "broker_settings.hpp"
#include "chain_run.hpp"
#include "commands.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/log_subject.hpp"
#include "panel.hpp"
#include "service_manager.hpp"

namespace ethidx::app {
namespace {

constexpr auto between_looks = 250ms;
constexpr auto between_schema_checks = 2s;

/// Ranges and endpoints are passed over, so that a worker can share its settings with a planner.
FetchSettings fetch_settings(const Settings& settings) {
  Layer own;
  for (const char* name : {"workers", "library", "fourbyte", "broker"}) {
    if (settings.has(name)) own[name] = settings.all(name);
  }
  FetchSettings fetching{Settings({own})};
  if (fetching.workers == 0) throw settings.find("workers").value().wrong("a worker needs at least 1 thread");
  return fetching;
}

void serve_chains(const Invocation& invocation, const FetchSettings& fetching, Storage& storage,
                  Broker& broker, const std::stop_token& stop) {
  StopGroup group(stop);
  std::map<ChainId, std::jthread> served;
  const Settings narrowing = invocation.line.flags.contains("chain") ? invocation.settings : Settings({});
  const Heartbeat heartbeat("the main thread");
  Instant next_check = Clock::now() + between_schema_checks;
  do {
    for (const Chain& chain : storage.chains(narrowing)) {
      if (served.contains(chain.id)) continue;
      served[chain.id] = group.spawn([&, chain](const std::stop_token& own) {
        log::subject() = chain.name;
        ChainRun(fetching, {}, storage.database(), chain, ChainRun::Unnamed::stored, own).serve(broker);
      });
    }
    if (Clock::now() >= next_check) {
      storage.require_migrated();
      next_check = Clock::now() + between_schema_checks;
    }
    Heartbeat::beat();
  } while (sleep_for(between_looks, group.token()));
  served.clear();
  group.rethrow_failure();
}

}  // namespace

int worker_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::optional<queue::BrokerSettings> named = broker_settings(invocation.settings);
  if (!named)
    throw UsageError("a worker takes its tasks from RabbitMQ; name it with --broker or RABBITMQ_URL");
  const FetchSettings fetching = fetch_settings(invocation.settings);
  const PanelSettings panel_settings(invocation.settings);
  try {
    Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
    storage.require_migrated();
    const std::unique_ptr<Broker> broker = connect_broker(named, storage, stop);
    const Panel panel(panel_settings, storage.database());
    log::info("taking tasks from {}.tasks and {}.head at {}", named->prefix, named->prefix,
              named->url.address());
    announce_ready();
    serve_chains(invocation, fetching, storage, *broker, stop);
  } catch (const Cancelled&) {
    // As at any other moment.
  }
  log::info("stopped; other workers get the tasks that it held");
  return exit_done;
}

}  // namespace ethidx::app
