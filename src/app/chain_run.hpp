#pragma once

#include "ethidx/app/endpoint_lists.hpp"
#include "ethidx/app/invocation.hpp"
#include "ethidx/pipeline/live_chain.hpp"
#include "ethidx/pipeline/run.hpp"
#include "storage.hpp"

namespace ethidx::app {

/// The settings of a command that fetches, checked before anything is started.
struct FetchSettings {
  explicit FetchSettings(const Settings& settings);

  Settings source;
  NamedEndpoints named;
  pipeline::DecodingOptions decoding;
  std::optional<int> workers;
  std::optional<Duration> patience;  ///< A follower has none.
};

pipeline::DecodingOptions decoding_options(const Settings& settings);

/// The chain that is named, else the one that most named endpoints report, else Ethereum.
Chain find_chain(const Settings& settings, const NamedEndpoints& named, const std::vector<Chain>& stored,
                 const std::stop_token& stop);

/// The pool and the other parts that fetch one chain, wired together.
class ChainRun {
 public:
  /// What serves when the user names no endpoint.
  enum class Unnamed { built_in, stored };

  /// `named` gives the user's lists as they are now. It serves if the settings name any.
  ChainRun(FetchSettings settings, const pipeline::EndpointLists& named, const store::Database& database,
           const Chain& chain, Unnamed unnamed, const std::stop_token& stop);

  [[nodiscard]] const Chain& chain() const { return endpoints_.chain(); }
  [[nodiscard]] const store::Database& database() const { return database_; }
  pipeline::ChainView& view() { return view_; }
  chain::CanonicalChain& canonical() { return live_chain_.canonical(); }
  pipeline::EndpointService& endpoints() { return endpoints_; }
  pipeline::JobBoard& board() { return board_; }
  StopGroup& group() { return group_; }
  [[nodiscard]] const pipeline::Ledger& ledger() const { return ledger_; }

  /// Calls `work` with a run up to `tip`. A failure of any thread is thrown from here.
  void execute(const pipeline::Tip& tip, const std::function<void(pipeline::Run&)>& work);
  /// With one that is not null, the tasks of `execute` go through it.
  void use_broker(Broker* broker) { broker_ = broker; }
  /// Only works on the broker's tasks, until it is stopped.
  void serve(Broker& broker);

 private:
  void with_run(const pipeline::Tip& tip, const std::function<void(pipeline::Run&)>& work);

  FetchSettings settings_;
  store::Database database_;
  Unnamed unnamed_;
  Broker* broker_ = nullptr;
  StopGroup group_;
  pipeline::EndpointService endpoints_;
  pipeline::ChainView view_;
  pipeline::LiveChain live_chain_{database_, endpoints_, group_};
  pipeline::Ledger ledger_;
  pipeline::JobBoard board_;
};

}  // namespace ethidx::app
