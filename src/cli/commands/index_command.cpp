#include "commands.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/config/broker_settings.hpp"
#include "ethidx/config/config_watch.hpp"
#include "run/chain_indexer.hpp"
#include "run/dry_run.hpp"
#include "service/dashboard_server.hpp"
#include "service/service_manager.hpp"
#include "service/signals.hpp"

namespace ethidx::cli {
namespace {

constexpr auto between_checks = 200ms;
constexpr auto delay_after_failure = 10s;

/// Keeps an indexer going for each chain of the settings, as they are edited.
class Chains {
 public:
  Chains(pg::Database database, Broker* broker, std::stop_token stop)
      : database_(std::move(database)), broker_(broker), stop_(std::move(stop)) {}

  void apply(const ChainPlans& plans) {
    for (const auto& [id, plan] : plans) {
      if (indexers_.contains(id))
        require_endpoints_stay(indexers_[id]->plan()->fetching.named, plan->fetching.named);
    }
    std::erase_if(indexers_, [&](const auto& entry) { return !plans.contains(entry.first); });
    are_several_ = plans.size() > 1;
    for (const auto& [id, plan] : plans) {
      std::unique_ptr<ChainIndexer>& indexer = indexers_[id];
      warn_of_skipped(plan->fetching.named, indexer ? indexer->plan()->fetching.named : NamedEndpoints{});
      if (indexer && !indexer->status() && indexer->plan()->runs_like(*plan)) {
        indexer->revise(plan);
      } else {
        start(indexer, plan);
      }
    }
  }

  /// The exit status, or nothing while any chain is running. A failure wins over other statuses, since a
  /// restart may fix it.
  [[nodiscard]] std::optional<int> status() const {
    std::set<int> statuses;
    for (const auto& [id, indexer] : indexers_) {
      const std::optional<int> status = indexer->status();
      if (!status) return std::nullopt;
      statuses.insert(*status);
    }
    return statuses.contains(exit_failure) ? exit_failure : *statuses.rbegin();
  }

  /// systemd restarts only a process that has ended, and the other chains keep this one alive.
  void restart_failed_followers() {
    for (auto& [id, indexer] : indexers_) {
      if (indexer->status() != exit_failure || !indexer->plan()->follows()) continue;
      if (Clock::now() - failed_at_.try_emplace(id, Clock::now()).first->second < delay_after_failure)
        continue;
      failed_at_.erase(id);
      start(indexer, indexer->plan());
    }
  }

  Notifier ended;

 private:
  void start(std::unique_ptr<ChainIndexer>& indexer, const std::shared_ptr<const ChainPlan>& plan) {
    indexer.reset();
    const std::string subject = are_several_ ? plan->chain.value_or(Chain{}).name : "";
    indexer = std::make_unique<ChainIndexer>(plan, database_, broker_, subject, ended, stop_);
  }

  pg::Database database_;
  Broker* broker_;
  std::stop_token stop_;
  bool are_several_ = false;
  std::map<ChainId, Instant> failed_at_;
  std::map<ChainId, std::unique_ptr<ChainIndexer>> indexers_;
};

int index_chains(const Invocation& invocation, config::ConfigWatch& watch, ChainPlans& plans,
                 const std::stop_token& stop) {
  const DashboardSettings dashboard_settings(invocation.settings);
  const auto named_broker = broker_settings(invocation.settings);
  Storage storage(invocation.settings, Storage::IfAbsent::create, stop);
  storage.migrate();
  const std::unique_ptr<Broker> broker = connect_broker(named_broker, storage, stop);
  const DashboardServer dashboard(dashboard_settings, storage);
  Chains chains(storage.database(), broker.get(), stop);
  chains.apply(plans);
  const config::ConfigWatch::Accept adopt = [&](const Invocation& edited) {
    const ChainPlans fresh = read_plans(edited);
    chains.apply(fresh);
    plans = fresh;
  };
  const Heartbeat heartbeat("the main thread");
  announce_ready();
  for (uint64_t heard = 0; !stop.stop_requested(); chains.ended.wait(heard, between_checks, stop)) {
    heard = chains.ended.count();
    if (const std::optional<int> status = chains.status()) {
      dashboard.show_end(stop);
      return *status;
    }
    chains.restart_failed_followers();
    if (take_reload_request()) {
      announce_reloading();
      watch.reload(adopt);
      announce_ready();
    } else {
      watch.check(adopt);
    }
    Heartbeat::beat();
  }
  throw Cancelled();
}

}  // namespace

int index_command(const Invocation& invocation, const std::stop_token& stop) {
  config::ConfigWatch watch(invocation);
  ChainPlans plans = read_plans(invocation);
  if (invocation.settings.is_on("dry-run")) return dry_run(invocation, plans, stop);
  if (invocation.settings.is_on("json"))
    throw UsageError("a run prints JSON only with --dry-run; `ethidx status --json` reports on one");
  try {
    return index_chains(invocation, watch, plans, stop);
  } catch (const Cancelled&) {
    if (std::ranges::none_of(plans, [](const auto& entry) { return entry.second->follows(); })) throw;
    log::info("stopped; the same command goes on from here");
    return exit_done;
  }
}

}  // namespace ethidx::cli
