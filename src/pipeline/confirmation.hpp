#pragma once

#include "ethidx/pool/pool.hpp"

namespace ethidx::pipeline {

/// Asks other endpoints for the hash of a block that `lease` gave. A proof holds for any chain of headers, so
/// only a second opinion shows that they are the real ones. Returns false if no other endpoint can say.
/// Those that are outvoted on a final block are quarantined. Throws Refused if the lease's side does not win.
bool confirm_block(pool::Pool& pool, ChainSource& source, const pool::Lease& lease, const BlockRef& block,
                   bool is_final, const std::stop_token& stop);

}  // namespace ethidx::pipeline
