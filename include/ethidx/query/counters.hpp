#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::query {

/// A chain's totals over all runs, which only grow.
struct Counters {
  int64_t blocks = 0;
  int64_t events = 0;
  std::map<std::string, int64_t> failures;  ///< By cause.
  std::map<std::string, int64_t> changes;   ///< By kind.
};

/// A chain on which nothing has run is left out.
std::map<ChainId, Counters> read_counters(pg::Connection& db);

}  // namespace ethidx::query
