#pragma once

#include "config_names.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::cli {

/// Gives the library's events that a stream names their views, which would otherwise wait for a first row.
void request_named_views(pg::Session& session, const Settings& settings, const StreamRequest& request);

}  // namespace ethidx::cli
