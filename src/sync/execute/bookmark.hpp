#pragma once

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/chain_source.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::sync {

/// How far what is stored of a handle's stream goes, below `version`. It must not outlive the session.
Bookmark find_bookmark(Guarded<pg::Session>& session, const Stream& stream, BlockNumber version);

}  // namespace ethidx::sync
