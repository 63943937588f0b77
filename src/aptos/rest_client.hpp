#pragma once

#include <functional>

#include "ethidx/model/endpoint_access.hpp"
#include "reply.hpp"

namespace ethidx::aptos {

/// A node's REST API, for one thread. It keeps to the endpoint's rate, and sits out a short refusal of it.
class RestClient {
 public:
  using OnReply = std::function<void(size_t index, const Reply&)>;

  /// Several at once, so the replies come in any order. Each path follows `/v1`.
  void get_all(EndpointAccess& endpoint, const std::vector<std::string>& paths, const OnReply& on_reply);
  Reply get(EndpointAccess& endpoint, const std::string& path);
  Ledger ledger(EndpointAccess& endpoint);

  /// All that it has received.
  [[nodiscard]] size_t reply_bytes() const { return reply_bytes_; }

 private:
  void exchange(EndpointAccess& endpoint, const std::vector<std::string>& paths, const OnReply& on_reply);

  net::HttpClient http_;
  simdjson::dom::parser parser_;
  size_t reply_bytes_ = 0;
};

/// Throws Refused unless the node is on that chain and has reached `version`.
void require_reach(const Ledger& ledger, ChainId chain_id, BlockNumber version);

}  // namespace ethidx::aptos
