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
  if (successes_ < successes_needed_ && !(last_was_sparse_ && !binds_when_sparse_)) return known_;
  const bool worth_bisecting = least_refused_ - *known_ > std::max<int64_t>(1, *known_ / 8);
  return worth_bisecting ? (*known_ + least_refused_) / 2 : 2 * *known_;
}

void LearnedLimit::served(int64_t size, bool sparse) {
  if (!known_ || size < *known_) return;
  last_was_sparse_ = sparse;
  if (size == *known_) {
    ++successes_;
    return;
  }
  if (size >= least_refused_) {
    least_refused_ = 0;
    successes_needed_ = 1;
    binds_when_sparse_ = false;
  }
  known_ = size;
  successes_ = successes_needed_ == 1 ? 1 : 0;
}

void LearnedLimit::refused(int64_t size, std::optional<int64_t> stated) {
  if (stated && *stated < size) {
    known_ = std::max<int64_t>(1, *stated);
    least_refused_ = *known_ + 1;
    successes_needed_ = std::clamp(successes_needed_, needed_when_sure, most_needed);
    binds_when_sparse_ = true;
  } else if (known_ && size > *known_) {
    // Requests that were in flight together count as one trial.
    if (allowed() != known_)
      successes_needed_ = std::clamp(2 * successes_needed_, needed_when_guessed, most_needed);
    least_refused_ = least_refused_ == 0 ? size : std::min(least_refused_, size);
    binds_when_sparse_ |= last_was_sparse_;
  } else {
    known_ = std::max<int64_t>(1, size / 2);
    least_refused_ = size;
    successes_needed_ = needed_when_guessed;
  }
  successes_ = 0;
  last_was_sparse_ = false;
}

}  // namespace ethidx::pool
