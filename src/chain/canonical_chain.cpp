#include "ethidx/chain/canonical_chain.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/chain/deep_fork.hpp"
#include "ethidx/chain/finality.hpp"

namespace ethidx::chain {
namespace {

constexpr auto between_markings = 1s;
// An endpoint may fail to give its tag for a moment, and the depth may be less cautious than the tag.
constexpr auto tag_awaited_for = 5s;
constexpr int64_t rows_checked_without_anchors = 16;
// Below finality. They tell where a fork begins that comes while the blocks around it are being stored.
constexpr std::array<int64_t, 3> depths_of_anchors{100, 400, 4000};
// A chain this short is likely to be a local one, which may be reset to a height below all that is stored.
constexpr BlockNumber longest_local_chain = 100'000;

/// Recent blocks come in runs, each linked by its hashes.
std::vector<std::vector<BlockRef>> linked_runs(const std::vector<BlockRef>& blocks) {
  std::vector<std::vector<BlockRef>> runs;
  for (const BlockRef& block : blocks) {
    if (runs.empty() || runs.back().back().hash != block.parent_hash) runs.emplace_back();
    runs.back().push_back(block);
  }
  return runs;
}

}  // namespace

ForkFinder CanonicalChain::finder() const {
  return {stored_, [this](BlockNumber height) { return network_.hash_at(height); }};
}

Tip survey_tip(const Chain& chain, Network& network, std::optional<BlockNumber> needed) {
  const std::vector<Position> positions = network.positions(needed);
  const BlockNumber head = agreed_head(positions, needed);
  const BlockNumber by_depth = head - chain.finality_depth;
  std::vector<std::optional<BlockNumber>> tags;
  for (const Position& position : positions) {
    if (position.head >= by_depth) tags.push_back(position.finalized);
  }
  return {head, std::min(head, agreed_tag(tags, by_depth).value_or(by_depth))};
}

/// The stored final blocks to compare with the chain, ascending.
std::vector<BlockRef> CanonicalChain::final_witnesses(BlockNumber head) const {
  RangeSet recent;
  for (const BlockRef& block : stored_.recent_blocks({0, head}))
    recent.add(BlockRange{block.number, block.number});
  const auto last_final_rows = [&](BlockNumber up_to) {
    std::optional<BlockRef> block = stored_.last_block_with_rows(up_to);
    while (block && recent.contains(block->number))
      block = stored_.last_block_with_rows(recent.within({{0, block->number}}).ranges().back().from - 1);
    return block;
  };

  std::vector<BlockRef> witnesses;
  const auto add = [&](const std::optional<BlockRef>& block) {
    if (block && (witnesses.empty() || witnesses.back().number < block->number)) witnesses.push_back(*block);
  };
  add(stored_.last_anchor(head));
  // Version 0.1.0 kept no anchors, and may have stored one fork's rows below another's.
  const BlockRange stored = witnesses.empty() ? stored_.stored_span({0, head}) : BlockRange{};
  for (int64_t step = 0; step < rows_checked_without_anchors && !stored.empty(); ++step)
    add(last_final_rows(stored.from + stored.size() * step / rows_checked_without_anchors));
  add(last_final_rows(head));
  return witnesses;
}

void CanonicalChain::require_final_blocks(BlockNumber head) {
  ForkFinder forks = finder();
  for (bool again = true; std::exchange(again, false);) {
    for (const BlockRef& witness : final_witnesses(head)) {
      if (forks.holds(witness).value_or(true)) continue;
      const BlockRange left{forks.start_of_fork_below(witness.number), witness.number};
      // Blocks above the head cannot be compared, and the first block differs only on another chain.
      const BlockRange unsafe =
          left.from == 0 && stored_.last_anchor(0) ? all_blocks : BlockRange{head + 1, max_block};
      const std::optional<BlockRef> with_rows = stored_.last_block_with_rows(left.to);
      if (!stored_.stored_span(left).empty() || !stored_.stored_span(unsafe).empty() ||
          (with_rows && left.contains(with_rows->number)))
        throw DeepFork(chain_, forks.below_stray_rows(left.from));
      // The anchor was for blocks that were never stored.
      stored_.forget_anchors(left);
      again = true;
      break;
    }
  }
  final_blocks_hold_ = true;
}

void CanonicalChain::reconcile(bool is_followed) {
  const Tip now = tip();
  if (!final_blocks_hold_) require_final_blocks(now.head);
  ForkFinder forks = finder();
  const HeldRuns before = state_.lock()->held;
  HeldRuns held{now.head};
  for (const std::vector<BlockRef>& run : linked_runs(stored_.recent_blocks(all_blocks))) {
    if (is_followed && run.back().number >= now.head) continue;
    // The head of a follower of finality stands for minutes, in which asking again would only cost calls.
    const bool is_known = is_followed && before.head == now.head && before.ends.contains(run.back().hash);
    if (is_known || reconcile_run(forks, run, now)) held.ends.insert(run.back().hash);
  }
  if (is_followed) state_.lock()->held = std::move(held);
}

bool CanonicalChain::reconcile_run(ForkFinder& finder, std::span<const BlockRef> run, const Tip& tip) {
  // Blocks above the head are not judged: the endpoints may only be lagging.
  const std::span judged(run.begin(), std::ranges::upper_bound(run, tip.head, {}, &BlockRef::number));
  const std::optional<bool> holds = judged.empty() ? std::nullopt : finder.holds(judged.back());
  if (!holds) return false;
  if (*holds) {
    const auto not_final = std::ranges::upper_bound(judged, tip.finalized, {}, &BlockRef::number);
    if (not_final != judged.begin()) {
      stored_.add_anchor(*std::prev(not_final));
      stored_.forget_recent_blocks({run.front().number, std::prev(not_final)->number});
    }
    return judged.size() == run.size();
  }
  const Fork fork = finder.among_recent(judged);
  if (fork.is_below_finality) throw DeepFork(chain_, finder.below_stray_rows(fork.from));
  const BlockRange orphans{fork.from, run.back().number};
  log::warning("the chain has reorganised: removing blocks {}", to_string(orphans));
  stored_.remove(orphans);
  return false;
}

void CanonicalChain::anchor(BlockRange blocks) {
  const Tip now = tip();
  if (blocks.empty() || !final_blocks_hold_) return;
  // From the top, since a new anchor displaces those close below it.
  std::set<BlockNumber, std::greater<>> heights{std::min(blocks.to, now.finalized)};
  for (const int64_t depth : depths_of_anchors) {
    const BlockNumber height = now.finalized - depth;
    if (blocks.contains(height) && stored_.stored_span({height, height}).empty()) heights.insert(height);
  }
  if (!stored_.last_anchor(blocks.from))
    heights.insert(now.head < longest_local_chain ? 0 : std::min(blocks.from, now.finalized));
  for (const BlockNumber height : heights) {
    const std::optional<BlockRef> known = stored_.last_anchor(height);
    if (height < 0 || (known && known->number == height)) continue;
    if (const std::optional<Hash32> hash = network_.hash_at(height); hash && *hash != Hash32{})
      stored_.add_anchor({height, *hash});
  }
}

void CanonicalChain::note_mended(BlockRange mended, BlockNumber fork) {
  if (stored_.stored_span({fork, mended.from - 1}).empty()) stored_.forget_anchors({fork, mended.to});
}

std::optional<Fork> CanonicalChain::fork_of(const BlockRef& head, const HashAt& hash_at) const {
  std::vector<BlockRef> recent = stored_.recent_blocks({0, head.number + 1});
  // A block just above the head is known to be left only if it has another parent.
  if (!recent.empty() && recent.back().number > head.number && recent.back().parent_hash == head.hash)
    recent.pop_back();
  ForkFinder forks(stored_,
                   [&](BlockNumber height) { return height > head.number ? Hash32{} : hash_at(height); });
  if (recent.empty() || forks.holds(recent.back()).value_or(true)) return std::nullopt;
  return forks.among_recent(recent);
}

bool CanonicalChain::roll_back(const Fork& fork, const std::vector<BlockRef>& branch, BlockNumber old_head) {
  if (fork.is_below_finality) throw DeepFork(chain_, finder().below_stray_rows(fork.from));
  if (branch.empty() || !stored_.replace(fork.from, branch, old_head)) return false;
  const auto state = state_.lock();
  Tip& tip = state->tip;
  tip = {branch.back().number, std::min(tip.finalized, fork.from - 1), std::min(tip.target, fork.from - 1)};
  return true;
}

Tip CanonicalChain::advance(BlockNumber head, std::span<const Tags> tags, BlockTag tag, int64_t lag,
                            Instant now) {
  const BlockNumber by_depth = head - chain_.finality_depth;
  const auto agreed = [&](std::optional<BlockNumber> Tags::*which) {
    std::vector<std::optional<BlockNumber>> given;
    std::ranges::transform(tags, std::back_inserter(given), which);
    return agreed_tag(given, by_depth);
  };
  const std::optional<BlockNumber> finalized = agreed(&Tags::finalized);
  const auto state = state_.lock();
  if (finalized) state->tag_seen_at = now;
  const bool awaits_tag = state->tag_seen_at && (tags.empty() || now - *state->tag_seen_at < tag_awaited_for);
  Tip& tip = state->tip;
  // The survey before the first time may have heard fewer endpoints.
  const BlockNumber before = std::exchange(state->has_advanced, true) ? tip.finalized : -1;
  tip.head = head;
  tip.finalized = std::max(before, finalized.value_or(awaits_tag ? -1 : by_depth));
  tip.target = tag == BlockTag::latest
                   ? head - lag
                   : std::max({tip.target, tip.finalized, agreed(&Tags::safe).value_or(-1)});
  return tip;
}

void CanonicalChain::mark_final(Instant now) {
  Tip tip;
  {
    const auto state = state_.lock();
    tip = state->tip;
    if (tip.finalized <= state->marked_to || now < state->next_marking) return;
    state->marked_to = tip.finalized;
    state->next_marking = now + between_markings;
  }
  const std::optional<BlockRef> highest = stored_.mark_final(tip.head, tip.finalized);
  if (highest && final_blocks_hold_) stored_.add_anchor(*highest);
}

}  // namespace ethidx::chain
