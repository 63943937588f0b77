#pragma once

#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

/// As `session.open()`, but a server that does not answer gets `patience` to come up, and one that says that
/// it is starting gets a minute at least. A wrong password or database is never waited for.
/// Throws UsageError behind a pooler that is not in session mode.
void open_once_started(Session& session, Duration patience, const std::stop_token& stop);

}  // namespace ethidx::pg
