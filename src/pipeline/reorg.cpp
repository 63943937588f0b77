#include "reorg.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/pipeline/deep_fork.hpp"
#include "ethidx/store/changes.hpp"
#include "ethidx/store/coverage.hpp"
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

/// How many of the linked blocks, from the first on, the chain still has. Nothing if no endpoint can tell.
std::optional<size_t> count_canonical(ChainView& view, std::span<const BlockRef> blocks) {
  const std::optional<bool> holds = blocks.empty() ? std::nullopt : is_canonical(view, blocks.back());
  if (!holds) return std::nullopt;
  if (*holds) return blocks.size();
  const auto is_known_to_hold = [&](const BlockRef& block) {
    return is_canonical(view, block).value_or(false);
  };
  return std::partition_point(blocks.begin(), std::prev(blocks.end()), is_known_to_hold) - blocks.begin();
}

/// The first of `count` places that fails `holds`, given that the last one does. Most forks are shallow, so
/// it looks from the end.
int64_t first_failing(int64_t count, const std::function<bool(int64_t)>& holds) {
  int64_t good = -1;
  int64_t bad = count - 1;
  for (int64_t step = 1; bad - good > 1; step *= 2) {
    const int64_t place = good < 0 ? std::max<int64_t>(0, bad - step) : good + (bad - good) / 2;
    (holds(place) ? good : bad) = place;
    step = std::min(step, count);
  }
  return bad;
}

/// Below the stored hashes only the rows can tell, and a block without rows may have gained some.
std::optional<Fork> fork_below(store::Session& session, const Chain& chain, const BlockRef& lowest,
                               const HashAt& hash_at) {
  const auto rows_hold = [&](BlockNumber up_to) {
    const auto block =
        session.run([&](store::Connection& db) { return store::last_block_with_rows(db, chain.id, up_to); });
    return !block || hash_at(block->number) == block->hash;
  };
  const auto is_covered = [&](TaskCode task) {
    return !session
                .run([&](store::Connection& db) {
                  return store::coverage_within(db, chain.id, task, {lowest.number - 1, lowest.number - 1});
                })
                .empty();
  };
  const auto has_rows = [&](store::Connection& db) {
    return store::last_block_with_rows(db, chain.id, lowest.number - 1).has_value();
  };
  // With nothing stored below it, an endpoint that lacks older blocks need not be asked for them.
  if (lowest.number == 0 || (std::ranges::none_of(task_codes, is_covered) && !session.run(has_rows)) ||
      hash_at(lowest.number - 1) == lowest.parent_hash)
    return std::nullopt;
  const bool holds = rows_hold(lowest.number - 1);
  if (holds && std::ranges::none_of(task_codes, is_covered)) return std::nullopt;
  const BlockNumber last_good = holds ? lowest.number - 2 : first_failing(lowest.number, rows_hold) - 1;
  const auto kept = session.run(
      [&](store::Connection& db) { return store::last_block_with_rows(db, chain.id, last_good); });
  return Fork{kept ? kept->number + 1 : 0, true};
}

/// The same for the chain that `view` sees. Nothing if no endpoint has the height below `lowest`.
std::optional<Fork> fork_below(store::Session& session, const Chain& chain, const BlockRef& lowest,
                               ChainView& view) {
  if (lowest.number == 0 || is_canonical(view, {lowest.number - 1, lowest.parent_hash}).value_or(true))
    return std::nullopt;
  return fork_below(session, chain, lowest, [&](BlockNumber height) {
    const auto found = view.blocks({height, height});
    return found && !found->empty() ? std::optional(found->front().hash) : std::nullopt;
  });
}

}  // namespace

std::optional<Fork> find_fork(store::Session& session, const Chain& chain, const BlockRef& head,
                              const HashAt& hash_at) {
  Branch stored = session.run([&](store::Connection& db) {
    return store::unfinalized_blocks(db, chain.id, {0, head.number + 1});
  });
  // A block just above the head is known to be left only if it has another parent.
  if (!stored.empty() && stored.back().number > head.number && stored.back().parent_hash == head.hash)
    stored.pop_back();
  const auto holds = [&](int64_t place) {
    const BlockRef& block = stored.at(static_cast<size_t>(place));
    return block.number <= head.number && hash_at(block.number) == block.hash;
  };
  const auto count = static_cast<int64_t>(stored.size());
  if (count == 0 || holds(count - 1)) return std::nullopt;

  const auto first_orphan = stored.begin() + first_failing(count, holds);
  const bool is_linked =
      first_orphan != stored.begin() && std::prev(first_orphan)->hash == first_orphan->parent_hash;
  if (const auto deeper = is_linked ? std::nullopt : fork_below(session, chain, *first_orphan, hash_at))
    return deeper;
  return Fork{is_linked ? std::prev(first_orphan)->number + 1 : first_orphan->number,
              session.run([&](store::Connection& db) {
                return store::is_settled(db, chain.id, first_orphan->number);
              })};
}

bool remove_orphans(store::Session& session, const Chain& chain, ChainView& view, const Tip& tip,
                    bool is_followed) {
  const auto stored =
      session.run([&](store::Connection& db) { return store::unfinalized_blocks(db, chain.id); });
  for (const Branch& run : linked_runs(stored)) {
    if (is_followed && run.back().number >= tip.head) continue;
    // Blocks above the head are not judged: the endpoints may only be lagging.
    const std::span judged(run.begin(), std::ranges::upper_bound(run, tip.head, {}, &BlockRef::number));
    std::optional<size_t> canonical;
    std::optional<Fork> deeper;
    try {
      canonical = count_canonical(view, judged);
      if (is_followed && canonical == 0U && run.front().number <= tip.finalized + 1)
        deeper = fork_below(session, chain, run.front(), view);
    } catch (const Error& failure) {
      if (!is_followed) throw;
      log::warning("stored blocks are yet to be checked for a reorg: {}", failure.what());
      return false;
    }
    if (deeper) throw DeepFork(chain, deeper->from);
    if (!canonical) continue;
    if (*canonical == judged.size()) {
      const BlockRange settled{run.front().number, std::min(tip.finalized, judged.back().number)};
      session.run([&](store::Connection& db) { store::forget_unfinalized_blocks(db, chain.id, settled); });
      continue;
    }
    const BlockNumber first_orphan = run[*canonical].number;
    // Heights just before it that had no block may have one now.
    const BlockNumber fork = *canonical == 0 ? first_orphan : run[*canonical - 1].number + 1;
    if (session.run([&](store::Connection& db) { return store::is_settled(db, chain.id, first_orphan); }))
      throw DeepFork(chain, fork);
    const BlockRange orphans{fork, run.back().number};
    log::warning("the chain has reorganised: removing blocks {}", to_string(orphans));
    session.transaction([&](store::Connection& db) { store::remove_blocks(db, chain, orphans, "reorg"); });
  }
  return true;
}

}  // namespace ethidx::pipeline
