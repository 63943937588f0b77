#pragma once

#include <simdjson.h>

#include <functional>

#include "ethidx/evm/classify.hpp"
#include "ethidx/model/endpoint_access.hpp"
#include "ethidx/net/http_client.hpp"

namespace ethidx::evm {

using Json = simdjson::dom::element;

struct Call {
  Asked asked;
  std::string params;
  /// Parameters of an eth_getLogs that goes in the same request, and so to the same node behind a load
  /// balancer. Unless that node answers it, its answer to this call is not taken.
  std::string guard;
};

enum class OnRefusal { go_on, send_no_more };

struct Handlers {
  /// The JSON is valid only during the call.
  std::function<void(size_t index, Json result)> on_result;
  /// If there is none, a refusal is thrown.
  std::function<OnRefusal(size_t index, const Refusal&)> on_refusal;
};

/// JSON-RPC for one thread. It keeps to an endpoint's rate and batch limits, and learns them.
class RpcClient {
 public:
  /// Sends the calls, at most `per_request` in each request and several requests at once.
  void send(EndpointAccess& endpoint, const std::vector<Call>& calls, int64_t per_request,
            const Handlers& handlers);

  /// All that it has received.
  [[nodiscard]] size_t reply_bytes() const { return reply_bytes_; }

 private:
  class Exchange;

  net::HttpClient http_;
  size_t reply_bytes_ = 0;
  int64_t next_id_ = 1;
};

}  // namespace ethidx::evm
