#pragma once

#include "ethidx/model/chain.hpp"
#include "ethidx/model/endpoint.hpp"
#include "ethidx/model/refusal.hpp"
#include "ethidx/net/http_client.hpp"
#include "fields.hpp"

namespace ethidx::aptos {

/// Where a node stood when it answered.
struct Ledger {
  ChainId chain_id = 0;
  BlockNumber oldest = 0;
  BlockNumber version = 0;
};

/// What one request came to. Its JSON lasts until the parser is used again.
class Reply {
 public:
  Reply(const net::HttpReply& http, const EndpointConfig& endpoint, simdjson::dom::parser& parser);

  /// Set unless it is a 200 with JSON.
  [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }
  /// The node's own name for its error. Empty if something else refused, such as a gateway.
  [[nodiscard]] const std::string& error_code() const { return error_code_; }

  // These two throw the refusal, if there is one.

  [[nodiscard]] Json json() const;
  /// From the headers, so it is of the very node that answered, behind a load balancer too.
  [[nodiscard]] Ledger ledger() const;

 private:
  Json json_;
  std::optional<Refusal> refusal_;
  std::string error_code_;
  std::optional<Ledger> ledger_;
};

}  // namespace ethidx::aptos
