#include "reorg.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/store/changes.hpp"
#include "ethidx/store/unfinalized.hpp"

namespace ethidx::pipeline {
namespace {

using Branch = std::vector<BlockRef>;

/// Stored blocks come in runs, each linked by its hashes.
std::vector<Branch> linked_runs(const std::vector<BlockRef>& blocks) {
  std::vector<Branch> runs;
  for (const BlockRef& block : blocks) {
    if (runs.empty() || runs.back().back().hash != block.parent_hash) runs.emplace_back();
    runs.back().push_back(block);
  }
  return runs;
}

/// Nothing if no endpoint can tell.
std::optional<bool> is_canonical(ChainView& view, const BlockRef& block) {
  const auto found = view.blocks({block.number, block.number});
  if (!found) return std::nullopt;
  return !found->empty() && found->front().hash == block.hash;
}

}  // namespace

void remove_orphans(store::Session& session, const Chain& chain, ChainView& view, const Tip& tip) {
  const auto stored =
      session.run([&](store::Connection& db) { return store::unfinalized_blocks(db, chain.id); });
  for (const Branch& run : linked_runs(stored)) {
    // Blocks above the head are not judged: the endpoints may only be lagging.
    const auto judged = std::ranges::upper_bound(run, tip.head, {}, &BlockRef::number);
    const std::optional<bool> holds =
        judged == run.begin() ? std::nullopt : is_canonical(view, *std::prev(judged));
    if (!holds) continue;
    if (*holds) {
      const BlockRange settled{run.front().number, std::min(tip.finalized, std::prev(judged)->number)};
      session.run([&](store::Connection& db) { store::forget_unfinalized_blocks(db, chain.id, settled); });
      continue;
    }
    const auto first_orphan = std::partition_point(
        run.begin(), std::prev(judged),
        [&](const BlockRef& block) { return is_canonical(view, block).value_or(false); });
    // Heights just before it that had no block may have one now.
    const BlockNumber fork =
        first_orphan == run.begin() ? first_orphan->number : std::prev(first_orphan)->number + 1;
    const BlockRange orphans{fork, run.back().number};
    log::warning("the chain has reorganised: removing blocks {}", to_string(orphans));
    session.transaction([&](store::Connection& db) { store::remove_blocks(db, chain, orphans, "reorg"); });
  }
}

}  // namespace ethidx::pipeline
