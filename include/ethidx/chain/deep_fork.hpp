#pragma once

#include "ethidx/base/errors.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::chain {

/// The chain has left blocks that were stored as final. Only the user may decide to remove those.
class DeepFork : public Error {
 public:
  DeepFork(const Chain& chain, BlockNumber first)
      : DeepFork(chain, first,
                 fmt::format("drop them with `ethidx drop --chain {} --from {}`", chain.id, first)) {}
  /// `remedy` says how the rows are dropped.
  DeepFork(const Chain& chain, BlockNumber first, std::string_view remedy)
      : Error(
            "{} has forked below finality, or was reset: the endpoints no longer have the blocks that are "
            "stored from {} on. If they are right, {} and start ethidx again",
            chain.name, first, remedy),
        forked(chain),
        from(first) {}

  Chain forked;
  BlockNumber from;
};

/// Another process has removed a follower's head from the stored chain, which is now shorter. The follower's
/// tip, finality and verdicts on endpoints are of blocks that are gone, so it must start again.
class HeadRemoved : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override {
    return "another run has removed the newest blocks";
  }
};

}  // namespace ethidx::chain
