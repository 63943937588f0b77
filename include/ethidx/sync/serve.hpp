#pragma once

#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

/// Works on the chain's tasks from the run's broker, and plans none, until the run's group is stopped.
void serve(Run& run);

}  // namespace ethidx::sync
