#pragma once

#include "ethidx/pipeline/voting_network.hpp"
#include "ethidx/store/chain_tables.hpp"

namespace ethidx::pipeline {

/// A canonical chain, wired to a pool of endpoints and to PostgreSQL.
class LiveChain {
 public:
  LiveChain(const store::Database& database, EndpointService& endpoints, const StopGroup& group)
      : network_(endpoints, group),
        stored_(store::open_stored_chain(database, endpoints.chain(), group.token())),
        canonical_(endpoints.chain(), network_, *stored_) {}

  chain::CanonicalChain& canonical() { return canonical_; }

 private:
  VotingNetwork network_;
  std::unique_ptr<StoredChain> stored_;
  chain::CanonicalChain canonical_;
};

}  // namespace ethidx::pipeline
