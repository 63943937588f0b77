#include "byte_stream.hpp"

#include "ethidx/base/secrets.hpp"
#include "ethidx/net/websocket.hpp"

namespace ethidx::net {

ByteStream::ByteStream(const std::stop_token& stop)
    : stop_(stop), wake_(stop, [multi = multi_.get()] { curl_multi_wakeup(multi); }) {}

ByteStream::~ByteStream() {
  curl_multi_remove_handle(multi_.get(), easy_.get());
}

void ByteStream::connect(const std::string& origin, const std::string& trusted_certificates) {
  CURL* const easy = easy_.get();
  curl_easy_setopt(easy, CURLOPT_URL, origin.c_str());
  curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error_.data());
  if (!trusted_certificates.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, trusted_certificates.c_str());
  curl_multi_add_handle(multi_.get(), easy);

  while (true) {
    const int left_ms = check_patience_ms();
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
      if (done->data.result == CURLE_OK) return;
      throw WebSocketError(HttpFailure::unreachable, hide_host_keys(cause_of(done->data.result), origin));
    }
    curl_multi_poll(multi_.get(), nullptr, 0, left_ms, nullptr);
  }
}

size_t ByteStream::read(std::span<char> room) {
  return transfer(CURL_WAIT_POLLIN, [&](size_t* moved) {
    return curl_easy_recv(easy_.get(), room.data(), room.size(), moved);
  });
}

size_t ByteStream::write(std::span<const char> bytes) {
  return transfer(CURL_WAIT_POLLOUT, [&](size_t* moved) {
    return curl_easy_send(easy_.get(), bytes.data(), bytes.size(), moved);
  });
}

size_t ByteStream::transfer(short event, const std::function<CURLcode(size_t*)>& attempt) {
  while (true) {
    const int left_ms = check_patience_ms();
    size_t moved = 0;
    const CURLcode code = attempt(&moved);
    if (code == CURLE_OK) return moved;
    if (code != CURLE_AGAIN) throw WebSocketError(HttpFailure::broken, cause_of(code));
    curl_waitfd socket{.events = event};
    curl_easy_getinfo(easy_.get(), CURLINFO_ACTIVESOCKET, &socket.fd);
    curl_multi_poll(multi_.get(), &socket, 1, left_ms, nullptr);
  }
}

int ByteStream::check_patience_ms() const {
  if (stop_.stop_requested()) throw Cancelled();
  const Duration left = deadline_ - Clock::now();
  if (left <= 0s) throw WebSocketError(HttpFailure::timeout, "the server did not answer in time");
  return static_cast<int>(to_ms(std::min<Duration>(left, 1h)));
}

std::string ByteStream::cause_of(CURLcode code) const {
  return error_[0] != 0 ? error_.data() : curl_easy_strerror(code);
}

}  // namespace ethidx::net
