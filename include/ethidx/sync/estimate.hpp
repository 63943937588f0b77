#pragma once

#include "ethidx/chain/canonical_chain.hpp"
#include "ethidx/endpoints/endpoints.hpp"
#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

/// What a run is expected to cost.
struct Estimate {
  Estimate& operator+=(const Estimate& more);
  [[nodiscard]] CallCounts whole_calls() const;

  std::map<std::string, double> calls;  ///< By method.
  double rows = 0;
  double disk_bytes = 0;  ///< With the indexes.
  double reply_bytes = 0;
  double seconds = 0;
};

/// Fetches a sample of the jobs' blocks, and works out from it what all of them would cost. It stores
/// nothing.
Estimate estimate_run(endpoints::Endpoints& endpoints, const JobGroup& jobs, const chain::Tip& tip,
                      const std::stop_token& stop);

}  // namespace ethidx::sync
