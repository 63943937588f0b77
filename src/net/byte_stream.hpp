#pragma once

#include <array>
#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "curl_handles.hpp"

namespace ethidx::net {

/// A TCP or TLS connection. libcurl makes it, so that certificates and proxies work as they do for HTTP.
/// Each call throws WebSocketError or Cancelled.
class ByteStream {
 public:
  explicit ByteStream(const std::stop_token& stop);
  ~ByteStream();
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  /// Applies to all the calls that follow.
  void set_deadline(Instant deadline) { deadline_ = deadline; }

  /// `origin` is an http or https URL.
  void connect(const std::string& origin, const std::string& trusted_certificates);
  /// Each returns how many bytes it moved. Reading gives none only at the end.
  size_t read(std::span<char> room);
  size_t write(std::span<const char> bytes);

 private:
  /// Returns the time that is left.
  [[nodiscard]] int check_patience_ms() const;
  size_t transfer(short event, const std::function<CURLcode(size_t*)>& attempt);
  [[nodiscard]] std::string cause_of(CURLcode code) const;

  std::array<char, CURL_ERROR_SIZE> error_{};
  CurlMulti multi_ = new_multi();
  CurlEasy easy_{curl_easy_init(), curl_easy_cleanup};
  Instant deadline_;
  std::stop_token stop_;
  std::stop_callback<std::function<void()>> wake_;
};

}  // namespace ethidx::net
