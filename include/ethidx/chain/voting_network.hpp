#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/endpoints/endpoint_service.hpp"

namespace ethidx::chain {

/// Answers the canonical chain's questions by votes of the pool's endpoints.
class VotingNetwork final : public chain::Network {
 public:
  VotingNetwork(endpoints::Endpoints& endpoints, const StopGroup& group)
      : endpoints_(endpoints), group_(group) {}

  std::vector<Position> positions(std::optional<BlockNumber> needed) override;
  std::optional<Hash32> hash_at(BlockNumber height) override;

 private:
  endpoints::Endpoints& endpoints_;
  const StopGroup& group_;
};

/// Calls `work`, and returns why the endpoints could not answer it, if they could not. A deep fork and a
/// failure of the database are thrown on.
std::optional<std::string> failure_of_endpoints(const std::function<void()>& work);

}  // namespace ethidx::chain
