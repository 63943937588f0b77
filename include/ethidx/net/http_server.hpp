#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/guarded.hpp"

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

/// The body of a reply that goes on until either side ends it. Any thread may use it.
class Feed {
 public:
  /// It ends if the client has fallen too far behind.
  void append(std::string_view text);
  void end();

  /// For the server: what has been appended since the last call, or nothing once it has ended.
  std::optional<std::string> take();
  /// For the server: `on_news` is called after each of the first two, until it is replaced.
  void watch(std::function<void()> on_news);

 private:
  struct State {
    std::string unsent;
    bool has_ended = false;
    std::function<void()> on_news;
  };
  Guarded<State> state_;
};

struct ServerReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  std::shared_ptr<Feed>
      feed;  ///< Follows the body. Such a connection does not count against the server's limit.
};

/// What a server serves. Nothing in it may throw.
class HttpService {
 public:
  virtual ~HttpService() = default;

  /// The reply, if it can be given without waiting. This runs on the thread that serves every connection.
  virtual std::optional<ServerReply> answer_at_once(const ServerRequest& request) = 0;
  /// The other requests wait in queues, so that slow ones of one kind hold up no others. This gives the
  /// number of threads that serve each.
  [[nodiscard]] virtual std::vector<size_t> queue_threads() const { return {4}; }
  [[nodiscard]] virtual size_t queue_of(const ServerRequest& /*request*/) const { return 0; }
  virtual ServerReply answer(const ServerRequest& request) = 0;
  /// The reply to a request that is malformed or past one of the server's limits. `request` is empty if it
  /// was not read.
  virtual ServerReply refusal(int status, const std::string& cause, const ServerRequest& request) = 0;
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
