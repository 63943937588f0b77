#pragma once

#include "ethidx/query/status.hpp"

namespace ethidx::query {

/// Why the chain's data is not whole and current; empty if it is. `max_lag` replaces the usual lag. The
/// reasons quote nothing but names and ranges, since /readyz needs no token.
std::vector<std::string> faults_of(const ChainStatus& chain, std::optional<int64_t> max_lag = std::nullopt);

/// The faults of every chain, each after the chain's name. An empty database is not ready either.
std::vector<std::string> faults_of(const Status& status, std::optional<int64_t> max_lag);

}  // namespace ethidx::query
