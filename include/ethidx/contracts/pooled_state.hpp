#pragma once

#include "ethidx/endpoints/endpoints.hpp"

namespace ethidx::contracts {

/// Reads state through a chain's pool, within its rates and limits, and spreads the queries over the
/// endpoints. It takes no worker's slot, and a failure here does not count against an endpoint's other work.
class PooledState final : public StateReader {
 public:
  enum class Effort {
    full,        ///< Someone waits for the answers: thousands may be in flight, and outages are sat out.
    background,  ///< Few are in flight, and it soon gives up.
  };

  PooledState(endpoints::Endpoints& endpoints, Effort effort) : endpoints_(endpoints), effort_(effort) {}

  void read_each(std::span<const StateQuery> queries, const std::function<void(Answers&)>& take,
                 const std::stop_token& stop) override;
  std::vector<BlockRef> headers(const RangeSet& heights, const std::stop_token& stop) override;
  std::optional<Creation> creation(const Hash32& transaction, const Address& contract,
                                   const std::stop_token& stop) override;

 private:
  class Reading;

  /// What has been learned of one endpoint.
  struct Peer {
    int width = 1;  ///< How many chunks of queries it gets at once.
    std::map<StateQuery::Kind, Instant> lacks_method_until;
    BlockNumber lacks_state_to = -1;
    Instant lacks_state_until;
    Instant failed_at = Instant::min();
    std::string lack;  ///< In its own words.
    std::vector<std::unique_ptr<ChainSource>> idle_sources;
  };

  /// Returns why it got no answer, if it got none. A source is kept for its connections and what it has
  /// learned.
  std::optional<Refusal> ask(pool::Contact& contact, const std::stop_token& stop,
                             const std::function<void(ChainSource&)>& question);
  /// The endpoints that have `block`. Those that have lied or have just failed come last.
  std::vector<std::unique_ptr<pool::Contact>> contacts_for(BlockNumber block, const std::stop_token& stop);
  /// Waits before the next try, or throws Unanswered if there have been enough.
  void wait_after(int failures, std::string_view subject, const std::string& cause,
                  const std::stop_token& stop) const;

  endpoints::Endpoints& endpoints_;
  Effort effort_;
  Guarded<std::map<RpcId, Peer>> peers_;
};

}  // namespace ethidx::contracts
