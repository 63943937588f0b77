#pragma once

#include "config_names.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::cli {

// What it means to name a typed view in `--event`, beyond selecting its topic.

/// Gives the library's events that a stream names their views, which would otherwise wait for a first row.
void request_named_views(pg::Session& session, const Settings& settings, const StreamRequest& request);

struct ViewRows {
  std::optional<Hash32> topic;  ///< An anonymous event has none.
  std::string condition;        ///< SQL over `events`.
};

/// The rows of the view of that name, stored or of the library, if there is one.
std::optional<ViewRows> rows_of_view(pg::Connection& db, std::string_view name);

}  // namespace ethidx::cli
