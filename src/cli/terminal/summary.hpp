#pragma once

#include "config_names.hpp"
#include "ethidx/sync/backfill.hpp"

namespace ethidx::cli {

/// Prints what a backfill did, names what is missing, and returns the exit status.
int report_backfill(const Invocation& invocation, pg::Session& session, const Chain& chain,
                    const std::vector<sync::StreamResult>& results, const sync::RunMetrics& metrics);

}  // namespace ethidx::cli
