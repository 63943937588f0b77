#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/endpoints/endpoint_service.hpp"

namespace ethidx::chain {

struct FollowOptions {
  BlockTag tag = BlockTag::latest;
  int64_t lag = 0;  ///< Blocks to stay behind the latest.
  std::optional<Duration> stall_after;
  bool is_local = false;  ///< With `--dev`: a chain that stays shorter than it was has been reset.

  bool operator==(const FollowOptions&) const = default;
};

/// How long the head, a new block or one of a follower's loops may stand still.
Duration stall_after(const Chain& chain, const FollowOptions& options);

/// Hears what happens to the canonical chain, on the thread that follows it.
class HeadListener {
 public:
  virtual ~HeadListener() = default;

  /// Blocks up to `target` are to be stored. It is called again and again, also with the same block.
  virtual void advanced(BlockNumber target) = 0;
  /// The stored blocks from `from` on have been removed.
  virtual void rolled_back(BlockNumber from) = 0;
};

/// When things last happened, by which a stall is told.
struct HeadTimes {
  Instant answered_at = Clock::now();  ///< When any endpoint last gave its head.
  Instant head_moved_at = answered_at;
  Instant target_moved_at = answered_at;
};

/// What the threads that follow a chain's head share.
struct Following {
  [[nodiscard]] const Chain& chain() const { return endpoints.chain(); }
  [[nodiscard]] Tip tip() const { return canonical.tip(); }

  endpoints::EndpointService& endpoints;
  CanonicalChain& canonical;
  StopGroup& group;
  FollowOptions options;
  HeadListener& listener;
};

/// Polls the endpoints and keeps the canonical chain at their head, until it is stopped. Throws DeepFork.
void follow_head(const Following& following, Guarded<HeadTimes>& times, const std::stop_token& stop);

}  // namespace ethidx::chain
