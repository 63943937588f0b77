#pragma once

#include "ethidx/contracts/keeper.hpp"

namespace ethidx::contracts {

/// Reads newly stored events for the contracts that they come from, and notes those in `seen_contracts`.
///
/// It is no consumer with a cursor, since the order does not matter here, and a gap must not stop it.
class Survey {
 public:
  Survey(pg::Session& session, ChainId chain_id) : session_(session), chain_id_(chain_id) {}

  /// Reads some of the streams' blocks. Returns false if none was left.
  bool step(std::span<const WatchedStream> streams);

 private:
  pg::Session& session_;
  ChainId chain_id_;
  int64_t window_ = 16;  ///< In blocks. It follows the time that a step takes.
};

}  // namespace ethidx::contracts
