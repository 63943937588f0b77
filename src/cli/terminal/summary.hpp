#pragma once

#include "config_names.hpp"
#include "ethidx/sync/backfill.hpp"

namespace ethidx::cli {

/// Prints what a backfill did, names what is missing, and returns the exit status.
int report_backfill(const Invocation& invocation, pg::Session& session, const Chain& chain,
                    const std::vector<sync::StreamResult>& results, const sync::RunMetrics& metrics,
                    const CallCounts& calls);

/// "12 calls: 9 eth_getLogs, 3 eth_chainId".
std::string describe_calls(const CallCounts& calls);

}  // namespace ethidx::cli
