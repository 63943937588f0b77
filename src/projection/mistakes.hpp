#pragma once

#include "ethidx/pg/connection.hpp"

namespace ethidx::projection {

/// Calls `work`, which runs the SQL of `file`. If PostgreSQL refuses that, it is the user's mistake.
template <class Work>
void blaming(std::string_view file, Work&& work) {
  try {
    work();
  } catch (const pg::DatabaseError& error) {
    if (error.passing()) throw;
    throw UsageError("{}: {}", file, error.what());
  }
}

}  // namespace ethidx::projection
