#pragma once

#include <set>

#include "ethidx/pg/connection.hpp"

namespace ethidx::derive {

/// What one name in the schema of views is to be.
struct PlannedView {
  std::string name;
  std::string subject;  ///< "Transfer of the ABI usdc".
  std::string query;    ///< Empty if its ABI no longer has the event.
};

/// Every view that should exist or should go. It names the new ones, so one process may plan at a time.
/// `library_names` are kept for the library's views, which are made only once they have rows.
std::vector<PlannedView> plan_views(pg::Connection& db, const std::set<std::string>& library_names);

}  // namespace ethidx::derive
