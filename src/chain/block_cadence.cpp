#include "ethidx/chain/block_cadence.hpp"

namespace ethidx::chain {
namespace {

// Faster chains are polled only twice for each block as it is.
constexpr auto shortest_block_time = 2s;
constexpr auto longest_rest = 12s;
constexpr auto trial_rest = 2s;
constexpr Duration least_advance = 250ms;
constexpr int blocks_before_haste = 3;

}  // namespace

void BlockCadence::note(const BlockRef& head, Instant asked_at) {
  if (head_ && head.hash != head_->hash) {
    note_block(head, asked_at);
  } else {
    if (asked_at >= due_at_) blocks_found_at_once_ = 0;
    rests_until_ = due_at_;
  }
  head_ = head;
}

void BlockCadence::note_block(const BlockRef& head, Instant asked_at) {
  const BlockRef before = head_.value();
  const bool is_next = head.number == before.number + 1;
  if (moved_at_) pace_ = is_next && asked_at - *moved_at_ > block_time_ / 2 ? Pace::regular : Pace::irregular;
  moved_at_ = asked_at;
  // A slot may pass without a block. A development chain makes one whenever it has a transaction.
  const int64_t slot_s = (block_time_ + 500ms) / 1s;
  const bool is_in_a_slot =
      block_time_ >= shortest_block_time && (head.timestamp_s - before.timestamp_s) % slot_s == 0;
  due_at_ = rests_until_ = asked_at;
  if (!is_next || !is_in_a_slot || pace_ == Pace::irregular) return;

  // A block that the first poll finds may have been there for a while, so each poll comes a little sooner
  // than the last, until one is too soon.
  const Duration advance =
      backoff(least_advance, std::max(0, blocks_found_at_once_++ - blocks_before_haste), block_time_);
  due_at_ += std::min<Duration>(block_time_ - advance, longest_rest);
  rests_until_ = pace_ == Pace::regular ? due_at_ : std::min(due_at_, asked_at + trial_rest);
}

}  // namespace ethidx::chain
