#pragma once

#include "ethidx/abi/declaration.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::derive {

/// SQL that is true for the rows of `events` that the typed view of `event` shows. `abi` names the ABI that
/// the event is of, unless it is the library's. The view need not exist.
std::string view_rows(pg::Connection& db, const abi::Declaration& event,
                      const std::optional<std::string>& abi);

}  // namespace ethidx::derive
