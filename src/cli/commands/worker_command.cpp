#include "commands.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/log_subject.hpp"
#include "ethidx/config/broker_settings.hpp"
#include "run/chain_run.hpp"
#include "service/dashboard_server.hpp"
#include "service/service_manager.hpp"

namespace ethidx::cli {
namespace {

constexpr auto chain_check_interval = 250ms;
constexpr auto between_schema_checks = 2s;

/// Ranges and endpoints are ignored, so that a worker can share its settings with a planner.
FetchSettings fetch_settings(const Settings& settings) {
  Layer own;
  for (const OptionName name : OptionNames{"workers", "library", "fourbyte", "broker"}) {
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
  } while (sleep_for(chain_check_interval, group.token()));
  served.clear();
  group.rethrow_failure();
}

}  // namespace

int worker_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::optional<queue::BrokerSettings> named = broker_settings(invocation.settings);
  if (!named)
    throw UsageError("a worker takes its tasks from RabbitMQ; name it with --broker or RABBITMQ_URL");
  const FetchSettings fetching = fetch_settings(invocation.settings);
  const DashboardSettings dashboard_settings(invocation.settings);
  try {
    Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
    storage.require_migrated();
    const std::unique_ptr<Broker> broker = connect_broker(named, storage, stop);
    const DashboardServer dashboard(dashboard_settings, storage);
    log::info("taking tasks from {}.tasks and {}.head at {}", named->prefix, named->prefix,
              named->url.address());
    announce_ready();
    serve_chains(invocation, fetching, storage, *broker, stop);
  } catch (const Cancelled&) {
    // A signal ends a worker with status 0, during start-up too.
  }
  log::info("stopped; other workers get the tasks that it held");
  return exit_done;
}

}  // namespace ethidx::cli
