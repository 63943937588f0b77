#pragma once

#include "ethidx/endpoints/chain_view.hpp"
#include "ethidx/projection/registry.hpp"

namespace ethidx::cli {

/// For balances, which are sums of all transfers. Throws UsageError if a stream is shown to lack some, and
/// warns if that cannot be told.
void require_whole_history(pg::Session& session, endpoints::ChainView& view,
                           const projection::Definition& definition);

}  // namespace ethidx::cli
