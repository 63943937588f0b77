#pragma once

#include "ethidx/model/broker.hpp"
#include "ethidx/pipeline/chain_view.hpp"
#include "ethidx/pipeline/ledger.hpp"

namespace ethidx::pipeline {

struct RunOptions {
  std::optional<int> workers;
  std::optional<Duration> patience;  ///< How long to go on while nothing makes progress. A follower has none.
  std::function<std::unique_ptr<Transport>(size_t capacity)> make_transport;
  std::function<void(const Progress&)> on_progress;  ///< Gets an empty one once a follower has caught up.
  Broker* broker = nullptr;  ///< If set, tasks go through it, and any process may do them.
};

/// What the parts of a run share.
struct Run {
  const store::Database& database;
  EndpointService& endpoints;
  Decoder& decoder;
  Ledger& ledger;
  JobBoard& board;
  StopGroup& group;
  chain::CanonicalChain& canonical;
  RunOptions options;

  [[nodiscard]] const Chain& chain() const { return endpoints.chain(); }
  [[nodiscard]] Tip tip() const { return canonical.tip(); }
};

}  // namespace ethidx::pipeline
