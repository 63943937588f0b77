#pragma once

#include <stop_token>

#include "ethidx/net/http_client.hpp"

namespace ethidx::net {

struct WebSocketOptions {
  std::string url;  ///< ws or wss. A user and password in it are sent as basic authentication.
  std::vector<std::string> headers;
  size_t max_message_bytes = 4 << 20;
  std::string trusted_certificates;  ///< A PEM file to use in place of the system's.
};

class WebSocketError : public std::runtime_error {
 public:
  /// `reply` has a failure, or else the status and body with which the server declined the upgrade.
  explicit WebSocketError(HttpReply reply) : std::runtime_error(reply.error), reply_(std::move(reply)) {}
  WebSocketError(HttpFailure failure, std::string cause)
      : WebSocketError(HttpReply{.failure = failure, .error = std::move(cause)}) {}

  [[nodiscard]] const HttpReply& reply() const { return reply_; }

 private:
  HttpReply reply_;
};

/// A client's connection, for one thread. Each call throws WebSocketError, or Cancelled once `stop` is
/// requested; after either, the connection is of no more use. No message quotes more of the URL than its
/// host.
class WebSocket {
 public:
  WebSocket(const WebSocketOptions& options, Instant deadline, const std::stop_token& stop);
  ~WebSocket();
  WebSocket(const WebSocket&) = delete;
  WebSocket& operator=(const WebSocket&) = delete;

  void send(std::string_view text, Instant deadline);
  /// The next whole message. Pings are answered meanwhile, and do not move the deadline.
  std::string receive(Instant deadline);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Why this is no ws or wss URL, if it is not. The answer does not quote the URL.
std::optional<std::string> websocket_url_problem(const std::string& url);

}  // namespace ethidx::net
