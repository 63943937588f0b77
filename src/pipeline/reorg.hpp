#pragma once

#include "ethidx/pipeline/chain_view.hpp"

namespace ethidx::pipeline {

/// Compares the stored blocks that were not final with the chain, and removes those that it has since left.
void remove_orphans(store::Session& session, const Chain& chain, ChainView& view, const Tip& tip);

}  // namespace ethidx::pipeline
