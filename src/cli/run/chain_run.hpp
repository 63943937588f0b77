#pragma once

#include "config_names.hpp"
#include "ethidx/chain/live_chain.hpp"
#include "ethidx/config/fetch_settings.hpp"
#include "ethidx/sync/run.hpp"
#include "storage.hpp"

namespace ethidx::cli {

/// Throws UsageError for a chain that has none.
std::vector<EndpointConfig> required_built_in_endpoints(const Chain& chain, const Settings& settings);

/// The named endpoints, or else the built-in ones, for a pool that has no database.
std::vector<StoredEndpoint> unstored_endpoints(const FetchSettings& settings, const Chain& chain);

/// The chain that is named, else the one that most named endpoints report, else Ethereum.
Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 const std::stop_token& stop);

/// The same. If no named endpoint answers, it is the chain that they have served, provided that the user has
/// added others to it.
Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 pg::Session& session);

/// The pool and the other parts that fetch one chain, wired together.
class ChainRun {
 public:
  /// Which endpoints are used when the user names none.
  enum class Unnamed { built_in, stored };

  /// `named` returns the user's endpoint lists as they are now. It is used only if the settings name any.
  ChainRun(FetchSettings settings, const endpoints::EndpointLists& named, const pg::Database& database,
           const Chain& chain, Unnamed unnamed, const std::stop_token& stop);

  [[nodiscard]] const Chain& chain() const { return endpoints_.chain(); }
  [[nodiscard]] const pg::Database& database() const { return database_; }
  endpoints::ChainView& view() { return view_; }
  chain::CanonicalChain& canonical() { return live_chain_.canonical(); }
  endpoints::EndpointService& endpoints() { return endpoints_; }
  StateReader& state() { return state_; }
  sync::JobBoard& board() { return board_; }
  StopGroup& group() { return group_; }
  [[nodiscard]] const sync::RunMetrics& metrics() const { return metrics_; }

  /// Calls `work` with a run up to `tip`. A failure of any thread is thrown from here.
  void execute(const chain::Tip& tip, const std::function<void(sync::Run&)>& work);
  /// If `broker` is not null, the tasks of `execute` go through it.
  void use_broker(Broker* broker) { broker_ = broker; }
  /// Has `execute` learn about the contracts of its events too.
  void learn_about_contracts(contracts::ContractOptions options) { contracts_ = std::move(options); }
  /// Logs them once. Call it before any is asked.
  void name_outside_services();
  /// Only works on the broker's tasks, until it is stopped.
  void serve(Broker& broker);

 private:
  void with_run(const chain::Tip& tip, const std::function<void(sync::Run&)>& work);

  FetchSettings settings_;
  pg::Database database_;
  Unnamed unnamed_;
  Broker* broker_ = nullptr;
  contracts::ContractOptions contracts_;
  std::once_flag naming_services_;
  StopGroup group_;
  endpoints::EndpointService endpoints_;
  endpoints::ChainView view_;
  contracts::PooledState state_{endpoints_, contracts::PooledState::Effort::full};
  chain::LiveChain live_chain_{database_, endpoints_, group_};
  sync::RunMetrics metrics_;
  sync::JobBoard board_;
};

}  // namespace ethidx::cli
