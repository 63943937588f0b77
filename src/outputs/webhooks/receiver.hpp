#pragma once

#include "ethidx/net/http_client.hpp"
#include "ethidx/outputs/webhook.hpp"

namespace ethidx::outputs {

struct Message {
  int64_t position = 0;  ///< In the outbox.
  std::string id;
  std::string body;
};

/// The header `webhook-signature`, by the Standard Webhooks rules.
std::string signature_header(const std::vector<std::string>& keys, const Message& message,
                             int64_t unix_seconds);

/// The server that a webhook sends to.
class Receiver {
 public:
  struct Refusal {
    std::string cause;
    std::optional<Duration> wait;  ///< If it has asked for one.
  };

  explicit Receiver(const WebhookSettings& settings) : settings_(settings) {}

  /// Makes one attempt. Throws Cancelled.
  std::optional<Refusal> send(const Message& message, const std::stop_token& stop);

 private:
  const WebhookSettings& settings_;
  net::HttpClient http_;
};

}  // namespace ethidx::outputs
