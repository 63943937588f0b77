#pragma once

#include "ethidx/app/invocation.hpp"
#include "ethidx/pipeline/backfill.hpp"

namespace ethidx::app {

/// Prints what a backfill did, names what is missing, and returns the exit status.
int report_backfill(const Invocation& invocation, store::Session& session, const Chain& chain,
                    const std::vector<pipeline::StreamResult>& results, const pipeline::Ledger& ledger);

}  // namespace ethidx::app
