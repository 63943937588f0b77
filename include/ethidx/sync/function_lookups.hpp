#pragma once

#include "ethidx/base/time.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/net/http_client.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::sync {

/// Asks 4byte for the selectors that stored calls await, and stores its answers. No row waits for it. It
/// serves one thread at a time.
class FunctionLookups {
 public:
  FunctionLookups(const pg::Database& database, ChainId chain_id, std::string event_service_url,
                  const std::stop_token& stop);

  /// Goes on until none is left, the service fails or `deadline` passes. Returns how many are left.
  size_t run(Instant deadline);
  /// False for a while after the service has failed.
  [[nodiscard]] bool is_due() const { return Clock::now() >= next_try_; }

 private:
  pg::Session session_;
  ChainId chain_id_;
  std::string url_;
  std::stop_token stop_;
  net::HttpClient http_;
  int failures_ = 0;  ///< In a row.
  Instant next_try_;
};

}  // namespace ethidx::sync
