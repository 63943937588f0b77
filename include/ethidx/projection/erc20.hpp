#pragma once

#include "ethidx/projection/registry.hpp"

namespace ethidx::projection {

/// The `source` of the built-in that keeps ERC-20 balances.
constexpr std::string_view erc20_source = "erc20";

/// Whether a stream with this filter takes ERC-20's Transfer.
bool takes_transfers(const Filter& filter);

/// Selects the deposits and withdrawals of wrapped coins, where `filter` takes all their transfers but not
/// those.
std::optional<Filter> missing_deposits(const Filter& filter);

/// The built-in's SQL, with a file more for each layout that a stored ABI of the definition's tokens gives
/// one of its events.
Files erc20_sql(pg::Connection& db, const Definition& definition);

}  // namespace ethidx::projection
