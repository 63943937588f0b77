#pragma once

#include "config_names.hpp"
#include "ethidx/config/chain_plan.hpp"

namespace ethidx::cli {

/// Prints what running the plans would cost. It reads the database if there is one, and changes nothing.
int dry_run(const Invocation& invocation, const ChainPlans& plans, const std::stop_token& stop);

}  // namespace ethidx::cli
