#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/contracts/keeper.hpp"
#include "ethidx/endpoints/chain_view.hpp"
#include "ethidx/model/broker.hpp"
#include "ethidx/sync/run_metrics.hpp"

namespace ethidx::sync {

struct RunOptions {
  std::optional<int> workers;
  std::optional<int> writers;
  std::optional<Duration> patience;  ///< How long to go on while nothing makes progress. A follower has none.
  std::function<std::unique_ptr<Transport>(size_t capacity)> make_transport;
  std::function<void(const Progress&)> on_progress;  ///< Gets an empty one once a follower has caught up.
  Broker* broker = nullptr;  ///< If set, tasks go through it, and any process may do them.
  contracts::ContractOptions contracts;
};

/// What the parts of a run share.
struct Run {
  const pg::Database& database;
  endpoints::EndpointService& endpoints;
  Decoder& decoder;
  RunMetrics& metrics;
  JobBoard& board;
  StopGroup& group;
  chain::CanonicalChain& canonical;
  RunOptions options;

  [[nodiscard]] const Chain& chain() const { return endpoints.chain(); }
  [[nodiscard]] chain::Tip tip() const { return canonical.tip(); }
};

}  // namespace ethidx::sync
