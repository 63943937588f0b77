#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ethidx/base/time.hpp"

namespace ethidx::net {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  std::optional<std::string> body;  ///< With one it is a POST.
  size_t max_reply_bytes = 0;       ///< After unpacking.
  Duration max_silence = 20s;
  Duration max_time = 120s;
  bool follows_redirects = true;  ///< A POST never does, since its headers may hold keys.
  std::string kept_headers;       ///< If set, the reply has the headers whose names start so.
};

enum class HttpFailure { none, unreachable, timeout, too_large, broken };

struct HttpReply {
  size_t ticket = 0;
  HttpFailure failure = HttpFailure::none;
  std::string error;  ///< Set with `failure`.
  long status = 0;
  std::string body;
  std::optional<Duration> retry_after;
  std::map<std::string, std::string> headers;  ///< By their names in lower case.
  Duration elapsed{};
};

/// Keeps connections open and several requests in flight, for one thread.
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  /// `ticket` comes back in the reply.
  void start(size_t ticket, HttpRequest request);
  /// The next request to end, unless `patience` runs out first.
  std::optional<HttpReply> next(Duration patience);
  void abandon_all();
  [[nodiscard]] size_t in_flight() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Why this is no http or https URL, if it is not. The answer does not quote the URL.
std::optional<std::string> http_url_problem(const std::string& url);

}  // namespace ethidx::net
