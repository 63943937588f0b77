#pragma once

#include "execute/dispatcher.hpp"

namespace ethidx::sync {

/// The reason for a stall if no endpoint has answered for `silence`, and that is too long.
std::optional<std::string> stall_for_silence(endpoints::EndpointService& endpoints,
                                             const chain::FollowOptions& options, Duration silence);

/// Tells whether any part of a follower's work has stopped, and why. It serves one thread.
class StallDetector {
 public:
  StallDetector(Run& run, const chain::FollowOptions& options, const Dispatcher& dispatcher)
      : run_(run), options_(options), dispatcher_(dispatcher) {}

  /// Empty while everything moves.
  std::string reason(const chain::HeadTimes& times);

 private:
  [[nodiscard]] std::optional<std::string> stopped_blocks(const chain::HeadTimes& times) const;
  [[nodiscard]] std::optional<std::string> stopped_loop() const;
  std::optional<std::string> lock_wait();

  Run& run_;
  chain::FollowOptions options_;
  const Dispatcher& dispatcher_;
  std::optional<std::string> lock_wait_;
  Instant next_look_at_locks_;
};

}  // namespace ethidx::sync
