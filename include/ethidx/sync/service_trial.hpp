#pragma once

#include "ethidx/sync/run.hpp"

namespace ethidx::sync {

/// For the jobs that need more than logs and blocks, tries the endpoints on a few blocks. It throws Error if
/// none of them traces, and says what it will cost if none can search by account.
void try_services(Run& run);

}  // namespace ethidx::sync
