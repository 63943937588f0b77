#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ethidx/model/refusal.hpp"

namespace ethidx::evm {

/// What was asked, as far as it bears on the meaning of an error.
struct Asked {
  std::string_view method;
  int64_t blocks = 0;  ///< The width of an eth_getLogs range; 1 by hash; 0 for other methods.
  int64_t calls = 1;   ///< In the HTTP request.
  bool has_address = false;
  int64_t filter_size = 0;           ///< The longest list of addresses or topics.
  bool names_block_by_hash = false;  ///< For a method that reads state.
};

/// An error as the endpoint gave it.
struct RpcError {
  long http_status = 200;
  std::optional<int64_t> code;
  /// The JSON-RPC message, then a space and `data` as minified JSON (or its string) if any.
  /// For a body that is not JSON, its first 2,000 bytes.
  std::string text;
  std::optional<Duration> retry_after;  ///< From the header.
};

/// Sets `kind`, `limit`, `wait` and, for pruned history, the highest missing `block`.
/// A reading that cannot be true of what was asked is dropped, and whatever cannot be told is `passing`.
Refusal classify(const RpcError& error, const Asked& asked);

}  // namespace ethidx::evm
