#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::derive {

/// SQL that is true for the rows of `events` that the typed view of `event` shows. `abi` names the user's
/// ABI that the event is of, or `verified_id` the explorer's declaration. The view need not exist.
std::string view_rows(pg::Connection& db, const abi::Declaration& event,
                      const std::optional<std::string>& abi, std::optional<int64_t> verified_id);

}  // namespace ethidx::derive
