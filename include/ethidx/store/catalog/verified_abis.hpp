#pragma once

#include <map>
#include <set>

#include "ethidx/model/chain.hpp"
#include "ethidx/model/log.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// The logs of a contract that one implementation's ABI decodes.
struct Implementation {
  Address address{};
  LogSpan span;
  BlockNumber known_from = 0;  ///< Before that block it is only assumed, for lack of old state.

  auto operator<=>(const Implementation&) const = default;  // NOLINT(modernize-use-nullptr): a false report
};

using Implementations = std::set<Implementation>;

/// Replaces the implementations of those contracts. Where they have changed, or are among `with_new_abis`,
/// the rows go on the backlog. It needs a transaction, and returns the contracts that it has changed.
std::vector<Address> set_implementations(pg::Connection& db, ChainId chain_id,
                                         const std::map<Address, Implementations>& contracts,
                                         const std::set<Address>& with_new_abis);

struct StoredVerifiedAbi {
  std::string name;
  std::vector<std::string> declarations;
  Address address{};
  LogSpan span;
  BlockNumber known_from = 0;
};

std::vector<StoredVerifiedAbi> load_verified_abis(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
