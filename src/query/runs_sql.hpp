#pragma once

#include <string>

namespace ethidx::query {

/// A WITH clause that defines `live`, the rows of `system_metrics` whose runs are alive.
const std::string& with_live();

/// Selects the runs as reports show them. It needs the relation `live`, and a WHERE may follow it.
extern const std::string_view runs_sql;

/// Selects the blocks that live runs want of each stream and task. It needs the relation `live`.
extern const std::string_view live_jobs_sql;

}  // namespace ethidx::query
