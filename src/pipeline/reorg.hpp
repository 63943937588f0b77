#pragma once

#include "ethidx/pipeline/chain_view.hpp"

namespace ethidx::pipeline {

/// Compares the stored blocks that were not final with the chain, and removes those that it has since left.
/// If `is_followed`, those that lead up to the head are the tracker's to judge, and endpoints that fail are
/// no error: it then returns false. Throws DeepFork.
bool remove_orphans(store::Session& session, const Chain& chain, ChainView& view, const Tip& tip,
                    bool is_followed);

/// The hash that a branch has at a height. Nothing if it has no block there.
using HashAt = std::function<std::optional<Hash32>(BlockNumber)>;

/// Where a branch parts from the stored blocks.
struct Fork {
  BlockNumber from = 0;  ///< The first height to remove.
  bool is_below_finality = false;
};

/// For a branch that is known up to `head`. Nothing if it has all the stored blocks up to there.
std::optional<Fork> find_fork(store::Session& session, const Chain& chain, const BlockRef& head,
                              const HashAt& hash_at);

}  // namespace ethidx::pipeline
