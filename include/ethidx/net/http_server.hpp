#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ethidx/base/errors.hpp"

namespace ethidx::net {

struct ListenAddress {
  std::string host;  ///< An IP address.
  uint16_t port = 0;
};

/// Reads HOST:PORT, where HOST is `localhost` or an IP address, in brackets for IPv6.
std::optional<ListenAddress> parse_listen_address(std::string_view text);

/// True for `localhost` and for loopback addresses, with or without brackets.
bool is_loopback(std::string_view host);

struct ServerRequest {
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;  ///< By lower-case name; repeats are joined with commas.
  std::string body;
};

struct ServerReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
};

/// What a server serves. Nothing in it may throw.
class HttpService {
 public:
  virtual ~HttpService() = default;

  /// The reply, if it can be given without waiting. This runs on the thread that serves every connection.
  virtual std::optional<ServerReply> answer_at_once(const ServerRequest& request) = 0;
  /// For the other requests, a few at a time.
  virtual ServerReply answer(const ServerRequest& request) = 0;
  /// The reply to a request that is malformed or past one of the server's limits.
  virtual ServerReply refusal(int status, const std::string& cause) = 0;
};

class AddressInUse : public Error {
 public:
  using Error::Error;
};

/// Serves HTTP/1.1 on threads of its own, for as long as it exists. Its end waits for calls of `answer`.
class HttpServer {
 public:
  HttpServer(const ListenAddress& address, HttpService& service);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  [[nodiscard]] std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace ethidx::net
