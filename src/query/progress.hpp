#pragma once

#include "ethidx/query/status.hpp"

namespace ethidx::query {

/// Gives each chain its streams, with their rates and lag, and the sums of those.
void add_progress(pg::Connection& db, const std::shared_ptr<const Coverage>& coverage,
                  std::vector<ChainStatus>& chains);

}  // namespace ethidx::query
