#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"

namespace ethidx::cli {

/// Logs what each job is to do.
void describe_jobs(const std::vector<sync::Job>& jobs);

/// Runs the board's jobs to their end, prints the summary and returns the exit status.
int run_backfill(const Invocation& invocation, ChainRun& chain_run, const chain::Tip& tip);

}  // namespace ethidx::cli
