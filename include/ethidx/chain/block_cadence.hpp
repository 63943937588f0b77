#pragma once

#include "ethidx/model/chain.hpp"

namespace ethidx::chain {

/// Tells when an endpoint's next block is due, on a chain that makes them at a fixed pace. Polls before that
/// would be calls for nothing.
class BlockCadence {
 public:
  explicit BlockCadence(Duration block_time) : block_time_(block_time) {}

  /// A poll that began at `asked_at` has given that head.
  void note(const BlockRef& head, Instant asked_at);
  /// No poll is needed before this. It is in the past if a block may come at any moment.
  [[nodiscard]] Instant rests_until() const { return rests_until_; }

 private:
  enum class Pace { untried, regular, irregular };

  void note_block(const BlockRef& head, Instant asked_at);

  Duration block_time_;
  Pace pace_ = Pace::untried;
  std::optional<BlockRef> head_;
  std::optional<Instant> moved_at_;
  Instant due_at_;
  Instant rests_until_;
  int blocks_found_at_once_ = 0;  ///< In a row, by the first poll after they were due.
};

}  // namespace ethidx::chain
