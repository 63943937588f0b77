#include "ethidx/chain/fork_finder.hpp"

namespace ethidx::chain {
namespace {

// Past this many that hold in a row, an older fork is not looked for.
constexpr int most_blocks_tried = 128;

/// The first of `count` places that fails `holds`, given that the last one does. Most forks are shallow, so
/// it looks from the end.
int64_t first_failing(int64_t count, const std::function<bool(int64_t)>& holds) {
  int64_t good = -1;
  int64_t bad = count - 1;
  for (int64_t step = 1; bad - good > 1; step = std::min(2 * step, count)) {
    const int64_t place = good < 0 ? std::max<int64_t>(0, bad - step) : good + (bad - good) / 2;
    (holds(place) ? good : bad) = place;
  }
  return bad;
}

}  // namespace

std::optional<bool> ForkFinder::holds(const BlockRef& block) {
  if (!known_.contains(block.number)) known_.emplace(block.number, hash_at_(block.number));
  const std::optional<Hash32>& hash = known_[block.number];
  return hash ? std::optional(*hash == block.hash) : std::nullopt;
}

/// The highest block up to `height` whose hash is stored as an anchor, or in a row.
std::optional<BlockRef> ForkFinder::last_witness(BlockNumber height) {
  const std::optional<BlockRef> anchor = stored_.last_anchor(height);
  const std::optional<BlockRef> with_rows = stored_.last_block_with_rows(height);
  return anchor && (!with_rows || anchor->number >= with_rows->number) ? anchor : with_rows;
}

// Final blocks are not given up on a guess, so one that no endpoint has any more counts as holding.
bool ForkFinder::holds_up_to(BlockNumber height) {
  const std::optional<BlockRef> witness = last_witness(height);
  return !witness || holds(*witness).value_or(true);
}

// The blocks between two witnesses had no rows, but may have gained some.
BlockNumber ForkFinder::start_of_fork_below(BlockNumber height) {
  // Anchors come first: unlike a row, none is stored above one that has ceased to hold.
  const auto anchors_hold = [this](BlockNumber up_to) {
    const std::optional<BlockRef> anchor = stored_.last_anchor(up_to);
    return !anchor || holds(*anchor).value_or(true);
  };
  if (!anchors_hold(height)) height = first_failing(height + 1, anchors_hold);
  const BlockNumber bad = first_failing(height + 1, [this](BlockNumber up_to) { return holds_up_to(up_to); });
  const std::optional<BlockRef> good = last_witness(bad - 1);
  return good ? good->number + 1 : 0;
}

BlockNumber ForkFinder::below_stray_rows(BlockNumber from) {
  const std::vector<BlockRef> before = stored_.recent_blocks({from - 1, from - 1});
  if (!before.empty() && holds(before.front()).value_or(false)) return from;
  const BlockNumber floor = stored_.last_anchor(from - 1).value_or(BlockRef{-1}).number;
  BlockNumber next = from - 1;
  for (int in_a_row = 0; in_a_row < most_blocks_tried; ++in_a_row) {
    const std::optional<BlockRef> block = stored_.last_block_with_rows(next);
    if (!block || block->number <= floor) break;
    if (!holds(*block).value_or(true)) {
      from = start_of_fork_below(block->number);
      in_a_row = 0;
    }
    next = std::min(from, block->number) - 1;
  }
  return from;
}

Fork ForkFinder::among_recent(std::span<const BlockRef> blocks) {
  const auto place =
      first_failing(std::ssize(blocks), [&](int64_t at) { return holds(blocks[at]).value_or(false); });
  const BlockRef& orphan = blocks[place];
  const bool is_final = orphan.number == 0 || stored_.is_marked_final(orphan.number);
  // Heights just before it that had no block may have one now.
  if (place > 0 && blocks[place - 1].hash == orphan.parent_hash)
    return {blocks[place - 1].number + 1, is_final};

  // Below the recent blocks, all that is stored was final. With nothing there, no endpoint need be asked.
  const BlockNumber below = orphan.number - 1;
  const bool adjoins_stored = !stored_.stored_span({below, below}).empty();
  if (below < 0 || (!adjoins_stored && !last_witness(below)) ||
      holds({below, orphan.parent_hash}).value_or(true) || (!adjoins_stored && holds_up_to(below)))
    return {orphan.number, is_final};
  const BlockNumber from = start_of_fork_below(below);
  const bool was_reset = from == 0 && stored_.last_anchor(0);
  return {from, is_final || was_reset || !stored_.stored_span({from, below}).empty()};
}

}  // namespace ethidx::chain
