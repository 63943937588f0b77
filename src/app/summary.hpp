#pragma once

#include "ethidx/app/invocation.hpp"
#include "ethidx/sync/backfill.hpp"

namespace ethidx::app {

/// Prints what a backfill did, names what is missing, and returns the exit status.
int report_backfill(const Invocation& invocation, pg::Session& session, const Chain& chain,
                    const std::vector<sync::StreamResult>& results, const sync::RunMetrics& metrics);

}  // namespace ethidx::app
