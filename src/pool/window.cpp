#include "ethidx/pool/window.hpp"

#include <bit>

namespace ethidx::pool {
namespace {

// A node on the same machine answers in a millisecond, where twice that is only noise.
constexpr auto tolerated_delay = 50ms;
constexpr int replies_to_forget = 8;
// More than the first burst that most free endpoints allow.
constexpr int64_t calls_before_growth = 128;

int magnitude(auto count) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
}

}  // namespace

void Window::answered(const Served& served, int sharers, bool takes_few_calls) {
  const Kind kind{magnitude(served.calls), magnitude(served.blocks), magnitude(served.bytes)};
  Duration& usual = usual_times_.try_emplace(kind, served.latency).first->second;
  const bool is_slow = served.latency > 2 * usual + tolerated_delay;
  usual = std::min(usual, served.latency);
  // With so few workers, a slow reply is the endpoint's own pace and not a queue that they have made.
  if (sharers <= least_sharers) usual += (served.latency - usual) / replies_to_forget;

  // Many workers that start at once could run far past a rate limit, unless each makes few calls.
  calls_since_refusal_ += served.calls;
  const bool may_grow = takes_few_calls || calls_since_refusal_ >= calls_before_growth;
  const int step = takes_few_calls ? 2 : 1;
  if (is_slow) {
    size_ = std::max(1, size_ - 1);
  } else if (may_grow && size_ < (1 + step) * sharers) {
    // A window that is not in use has not been tried, so it does not grow.
    size_ = std::max(size_, sharers) + step;
  }
}

}  // namespace ethidx::pool
