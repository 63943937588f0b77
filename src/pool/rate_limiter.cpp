#include "ethidx/pool/rate_limiter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include "ethidx/model/claim.hpp"

namespace ethidx::pool {
namespace {

// A little over a second, since requests do not arrive exactly as they were sent.
constexpr auto window_length = 1030ms;
constexpr double slowest_rate = 0.2;
constexpr double share_after_refusal = 0.9;
constexpr double creep_per_second = 0.01;
constexpr double room_to_grow = 1.5;
constexpr auto longest_calm = 60s;
constexpr auto isolated_after = 3s;

}  // namespace

void RateLimiter::RecentCalls::add(int64_t calls, Instant now) {
  total(now);
  entries_.emplace_back(now, calls);
  total_ += calls;
}

int64_t RateLimiter::RecentCalls::total(Instant now) {
  for (; !entries_.empty() && next_expiry() <= now; entries_.pop_front()) total_ -= entries_.front().second;
  return total_;
}

Instant RateLimiter::RecentCalls::next_expiry() const {
  return entries_.front().first + window_length;
}

void RateLimiter::restore(std::optional<double> learned, Instant now) {
  learned_ = learned;
  if (!learned) return;
  refused_at_ = now;
  calm_ = 4s;
}

void RateLimiter::share(int percent, Instant paused_until, Instant now) {
  const double before = std::exchange(share_, static_cast<double>(percent) / whole_rate);
  if (next_turn_ > now && before != share_)
    next_turn_ = now + from_seconds(to_seconds(next_turn_ - now) * before / share_);
  others_paused_until_ = paused_until;
}

std::optional<double> RateLimiter::in_force() const {
  if (!configured_ && !learned_) return std::nullopt;
  return share_ * std::min(configured_.value_or(INFINITY), learned_.value_or(INFINITY));
}

bool RateLimiter::is_binding(Instant now) const {
  return now < held_back_at_ + 2s || now < refused_at_ + 10s;
}

int RateLimiter::percent_wanted(Instant now) {
  const std::optional<double> rate = in_force();
  if (!rate || now - held_back_at_ < window_length || now < next_turn_) return whole_rate;
  const double used = share_ * static_cast<double>(sent_.total(now)) / *rate;
  return static_cast<int>(std::clamp(std::ceil(room_to_grow * used * whole_rate), 1.0, double{whole_rate}));
}

Duration RateLimiter::take_turn(int64_t calls, Instant now) {
  const std::optional<double> rate = in_force();
  Instant turn = rate ? next_turn() : paused_until();
  if (const int64_t recent = sent_.total(now);
      configured_ && recent > 0 && static_cast<double>(recent + calls) > share_ * *configured_) {
    turn = std::max(turn, sent_.next_expiry());
  }
  if (turn > now) {
    held_back_at_ = now;
    return turn - now;
  }
  sent_.add(calls, now);
  // A pause between requests is made up for a little, or the rate would fall short by the round trips.
  if (rate)
    next_turn_ = std::max(next_turn_, now - (configured_ ? 20ms : 300ms)) +
                 from_seconds(static_cast<double>(calls) / *rate);
  return 0s;
}

void RateLimiter::served(int64_t calls, Instant now) {
  served_.add(calls, now);
  if (now >= paused_until_) refusals_in_a_row_ = 0;
  if (!learned_ || now - held_back_at_ > 2s + from_seconds(1 / *learned_) ||
      learned_ >= configured_.value_or(INFINITY))
    return;
  const double growth_per_second =
      std::min(1.0, creep_per_second * std::exp2(3 * (to_seconds(now - refused_at_) / to_seconds(calm_))));
  *learned_ += growth_per_second * static_cast<double>(calls) / share_;
}

void RateLimiter::refused(std::optional<Duration> stated_wait, Instant now) {
  // Requests that were in flight together count as one refusal.
  const bool is_echo = now < paused_until_;
  const Duration wait =
      std::max(stated_wait.value_or(0s), backoff(100ms, is_echo ? 0 : refusals_in_a_row_, 30s));
  const Instant pause_ended = std::exchange(paused_until_, std::max(paused_until_, now + wait));
  if (is_echo) return;
  ++refusals_in_a_row_;
  refused_at_ = now;

  // One refusal alone may be another user's burst on a shared endpoint.
  const int64_t served = std::max(served_.total(now), now - pause_ended < 1s ? served_before_pause_ : 0);
  served_before_pause_ = served_.total(now);
  if (!learned_ && now - pause_ended > isolated_after) return;
  if (refusals_in_a_row_ > 1 && learned_ && served_before_pause_ > 0) return;

  const auto achieved = static_cast<double>(std::max<int64_t>(served, 1)) / share_;
  const bool confirms_limit = learned_ && achieved > 0.8 * *learned_;
  calm_ = confirms_limit ? std::min<Duration>(2 * calm_, longest_calm) : 2s;
  learned_ = std::max(slowest_rate, share_after_refusal * std::clamp(achieved, learned_.value_or(0) / 2,
                                                                     learned_.value_or(achieved)));
}

}  // namespace ethidx::pool
