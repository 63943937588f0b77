#pragma once

#include "ethidx/chain/voting_network.hpp"
#include "ethidx/store/coverage/chain_tables.hpp"

namespace ethidx::chain {

/// A canonical chain, wired to a pool of endpoints and to PostgreSQL.
class LiveChain {
 public:
  LiveChain(const pg::Database& database, endpoints::EndpointService& endpoints, const StopGroup& group)
      : network_(endpoints, group),
        stored_(store::open_stored_chain(database, endpoints.chain(), group.token())),
        canonical_(endpoints.chain(), network_, *stored_) {}

  chain::CanonicalChain& canonical() { return canonical_; }

 private:
  VotingNetwork network_;
  std::unique_ptr<StoredChain> stored_;
  chain::CanonicalChain canonical_;
};

}  // namespace ethidx::chain
