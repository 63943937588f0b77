#include "ethidx/pool/learned_limit.hpp"

#include <algorithm>

namespace ethidx::pool {
namespace {

constexpr int64_t needed_when_guessed = 4;
constexpr int64_t needed_when_sure = 512;
constexpr int64_t most_needed = 16384;

}  // namespace

LearnedLimit::LearnedLimit(std::optional<int64_t> known)
    : known_(known), successes_needed_(needed_when_sure) {}

std::optional<int64_t> LearnedLimit::allowed() const {
  if (!known_) return std::nullopt;
  if (successes_ < successes_needed_ && sparse_in_a_row_ < sparse_needed_) return known_;
  const bool worth_bisecting = least_refused_ - *known_ > std::max<int64_t>(1, *known_ / 8);
  return worth_bisecting ? (*known_ + least_refused_) / 2 : 2 * *known_;
}

void LearnedLimit::served(int64_t size, bool sparse) {
  if (!known_ || size < *known_) return;
  sparse_in_a_row_ = sparse ? sparse_in_a_row_ + 1 : 0;
  if (size == *known_) {
    ++successes_;
    return;
  }
  if (size >= least_refused_) {
    least_refused_ = 0;
    successes_needed_ = 1;
    sparse_needed_ = 1;
  }
  known_ = size;
  successes_ = successes_needed_ == 1 ? 1 : 0;
}

void LearnedLimit::refused(int64_t size, std::optional<int64_t> stated) {
  if (stated && *stated < size) {
    known_ = std::max<int64_t>(1, *stated);
    least_refused_ = *known_ + 1;
    successes_needed_ = std::clamp(successes_needed_, needed_when_sure, most_needed);
    sparse_needed_ = successes_needed_;
  } else if (known_ && size > *known_) {
    // Requests that were in flight together count as one trial.
    if (allowed() != known_)
      successes_needed_ = std::clamp(2 * successes_needed_, needed_when_guessed, most_needed);
    least_refused_ = least_refused_ == 0 ? size : std::min(least_refused_, size);
    // Another worker may have been in denser blocks, so this only delays the next trial.
    if (sparse_in_a_row_ >= sparse_needed_) sparse_needed_ = std::min(4 * sparse_needed_, most_needed);
  } else {
    known_ = std::max<int64_t>(1, size / 2);
    least_refused_ = size;
    successes_needed_ = needed_when_guessed;
  }
  successes_ = 0;
  sparse_in_a_row_ = 0;
}

}  // namespace ethidx::pool
