#pragma once

#include "ethidx/contracts/deployments.hpp"
#include "ethidx/projection/registry.hpp"

namespace ethidx::cli {

/// For holdings, which follow from all transfers. Throws UsageError if a stream is shown to lack some, and
/// warns if that cannot be told.
void require_whole_history(pg::Session& session, contracts::Deployments& deployments,
                           contracts::Deployments::Heights heights, const projection::Definition& definition);

}  // namespace ethidx::cli
