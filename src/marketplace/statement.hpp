#pragma once

#include "ethidx/abi/declaration.hpp"
#include "rules.hpp"

namespace ethidx::marketplace {

/// The SQL that applies a rule to one event. With no `event`, it is an Aptos event.
std::string statement_of(const Rule& rule, const abi::Declaration* event, std::string_view market);

}  // namespace ethidx::marketplace
