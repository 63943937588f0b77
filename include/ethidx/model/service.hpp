#pragma once

namespace ethidx {

/// What only some endpoints serve, and only some fetches need. No endpoint is examined for these: the pool
/// learns of a lack when a fetch meets it.
enum class Service {
  traces,
  trace_filter,  ///< Finds the blocks in which an account took part in a call.
  old_state,     ///< Nonces and balances at past blocks.
};

}  // namespace ethidx
