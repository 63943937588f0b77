#pragma once

#include <deque>
#include <optional>

#include "ethidx/base/time.hpp"

namespace ethidx::pool {

/// Spaces the calls to one endpoint: at the configured rate, or below the one at which it starts refusing.
class RateLimiter {
 public:
  void configure(std::optional<double> calls_per_second) { configured_ = calls_per_second; }
  void restore(std::optional<double> learned, Instant now);
  /// Other processes use the rest of the rate, and one of them may have been told to wait.
  void share(int percent, Instant paused_until, Instant now);

  /// Zero if the calls may go out now, which counts them; otherwise how long to wait.
  Duration take_turn(int64_t calls, Instant now);
  void served(int64_t calls, Instant now);
  void refused(std::optional<Duration> stated_wait, Instant now);

  /// Of all processes together.
  [[nodiscard]] std::optional<double> learned() const { return learned_; }
  [[nodiscard]] std::optional<double> in_force() const;
  [[nodiscard]] Instant refused_until() const { return paused_until_; }
  [[nodiscard]] Instant paused_until() const { return std::max(paused_until_, others_paused_until_); }
  [[nodiscard]] Instant next_turn() const { return std::max(paused_until(), next_turn_); }
  /// Whether the rate has lately been what holds calls back.
  [[nodiscard]] bool is_binding(Instant now) const;
  int percent_wanted(Instant now);

 private:
  /// The calls of the last second.
  class RecentCalls {
   public:
    void add(int64_t calls, Instant now);
    int64_t total(Instant now);
    [[nodiscard]] Instant next_expiry() const;

   private:
    std::deque<std::pair<Instant, int64_t>> entries_;
    int64_t total_ = 0;
  };

  std::optional<double> configured_;
  std::optional<double> learned_;
  RecentCalls sent_;
  RecentCalls served_;
  Instant next_turn_;
  Instant paused_until_;
  Instant others_paused_until_;
  double share_ = 1;
  Instant refused_at_;
  Instant held_back_at_;
  Duration calm_ = 1s;  ///< How long after a refusal the rate creeps before it climbs.
  int refusals_in_a_row_ = 0;
  int64_t served_before_pause_ = 0;
};

}  // namespace ethidx::pool
