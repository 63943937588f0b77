#pragma once

#include "ethidx/model/endpoint.hpp"

namespace ethidx {

constexpr int whole_rate = 100;

/// What one process holds and wants of one endpoint. The others read it, and all reach the same division.
struct Claim {
  RpcId endpoint = 0;
  int slots = 0;  ///< No other process may use them.
  int in_use = 0;
  int wanted = 0;
  int rate_wanted = whole_rate;  ///< In percent of the endpoint's rate.
  bool for_head = false;
  Instant paused_until;  ///< Since the endpoint refused this process for its rate.

  bool operator==(const Claim&) const = default;
};

struct StoredClaim {
  Claim claim;
  int64_t process = 0;  ///< A later one has a higher number.
  bool is_own = false;
  Duration age{};  ///< How long it has held slots, or has waited for its first.
};

}  // namespace ethidx
