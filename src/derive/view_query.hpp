#pragma once

#include <map>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/model/parameter_index.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::derive {

/// For each ABI's name, SQL that is true for the rows of its contracts.
std::map<std::string, std::string> abi_conditions(pg::Connection& db);

/// The same for each declaration from an explorer, by its id.
std::map<int64_t, std::string> verified_conditions(pg::Connection& db);

/// The SELECT of the view of `event`, over the rows of any declaration of its `shape` that meet `condition`.
std::string view_query(const abi::Declaration& event, const std::string& shape, const std::string& condition,
                       const std::map<int64_t, ParameterIndex>& indexes);

}  // namespace ethidx::derive
