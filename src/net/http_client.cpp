#include "ethidx/net/http_client.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "curl_handles.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::net {
namespace {

constexpr auto connect_time = 10s;
constexpr long receive_buffer_bytes = 256 << 10;

HttpFailure failure_of(CURLcode code) {
  switch (code) {
    case CURLE_OK: return HttpFailure::none;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION: return HttpFailure::unreachable;
    case CURLE_OPERATION_TIMEDOUT: return HttpFailure::timeout;
    default: return HttpFailure::broken;
  }
}

class Transfer {
 public:
  Transfer(size_t ticket, HttpRequest request) : request_(std::move(request)), reply_{.ticket = ticket} {
    for (const std::string& header : request_.headers) add_header(header.c_str());
    add_header("Accept: application/json");
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "ethidx");
    set(CURLOPT_ACCEPT_ENCODING, "");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_BUFFERSIZE, receive_buffer_bytes);
    set(CURLOPT_CONNECTTIMEOUT_MS, to_ms(connect_time));
    set(CURLOPT_TIMEOUT_MS, to_ms(request_.max_time));
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    if (request_.body) {
      add_header("Content-Type: application/json");
      add_header("Expect:");
      set(CURLOPT_POSTFIELDS, request_.body->c_str());
    } else if (request_.follows_redirects) {
      set(CURLOPT_FOLLOWLOCATION, 1L);
      set(CURLOPT_MAXREDIRS, 3L);
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  [[nodiscard]] CURL* handle() const { return easy_.get(); }
  [[nodiscard]] bool gone_silent() const { return Clock::now() - heard_at_ > request_.max_silence; }

  HttpReply finish(CURLcode code) {
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &reply_.status);
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &retry_after_s);
    if (retry_after_s > 0)
      reply_.retry_after = std::chrono::seconds(std::min<curl_off_t>(retry_after_s, 86400));
    if (!request_.kept_headers.empty()) keep_headers();
    reply_.elapsed = Clock::now() - started_at_;
    if (reply_.failure == HttpFailure::too_large) {
      reply_.error = fmt::format("the reply is over {} MB", request_.max_reply_bytes >> 20);
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
      reply_.failure = HttpFailure::timeout;
      reply_.error = "no whole reply in " + format_duration(reply_.elapsed);
    } else if (code != CURLE_OK) {
      reply_.failure = failure_of(code);
      reply_.error = hide_host_keys(error_[0] != 0 ? error_.data() : curl_easy_strerror(code), request_.url);
    }
    if (reply_.failure != HttpFailure::none) reply_.body = std::string();
    return std::move(reply_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }

  void add_header(const char* header) { headers_.reset(curl_slist_append(headers_.release(), header)); }

  void keep_headers() {
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header)) != nullptr;) {
      const std::string name = to_lower(header->name);
      if (name.starts_with(request_.kept_headers)) reply_.headers[name] = header->value;
    }
  }

  static size_t receive(char* data, size_t /*one*/, size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    self.heard_at_ = Clock::now();
    if (self.reply_.body.size() + size > self.request_.max_reply_bytes) {
      self.reply_.failure = HttpFailure::too_large;
      return 0;
    }
    if (self.reply_.body.empty()) self.reserve_stated_length();
    self.reply_.body.append(data, size);
    return size;
  }

  void reserve_stated_length() {
    constexpr size_t parser_padding = 64;
    curl_off_t length = 0;
    curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (length <= 0) return;
    reply_.body.reserve(std::min(static_cast<size_t>(length), request_.max_reply_bytes) + parser_padding);
  }

  HttpRequest request_;
  HttpReply reply_;
  Instant started_at_ = Clock::now();
  Instant heard_at_ = started_at_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  CurlEasy easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

struct HttpClient::State {
  CurlMulti multi = new_multi();
  std::map<CURL*, std::unique_ptr<Transfer>> transfers;

  HttpReply finish(CURL* handle, CURLcode code) {
    curl_multi_remove_handle(multi.get(), handle);
    return transfers.extract(handle).mapped()->finish(code);
  }

  std::optional<HttpReply> take_finished() {
    int count = 0;
    curl_multi_perform(multi.get(), &count);
    if (const CURLMsg* done = curl_multi_info_read(multi.get(), &count)) {
      return finish(done->easy_handle, done->data.result);
    }
    for (const auto& [handle, transfer] : transfers) {
      if (transfer->gone_silent()) return finish(handle, CURLE_OPERATION_TIMEDOUT);
    }
    return std::nullopt;
  }
};

HttpClient::HttpClient() : state_(std::make_unique<State>()) {}

HttpClient::~HttpClient() {
  abandon_all();
}

void HttpClient::start(size_t ticket, HttpRequest request) {
  auto transfer = std::make_unique<Transfer>(ticket, std::move(request));
  CURL* const handle = transfer->handle();
  state_->transfers.emplace(handle, std::move(transfer));
  curl_multi_add_handle(state_->multi.get(), handle);
}

std::optional<HttpReply> HttpClient::next(Duration patience) {
  const Instant deadline = Clock::now() + patience;
  while (true) {
    if (auto reply = state_->take_finished()) return reply;
    const Duration left = deadline - Clock::now();
    if (left <= 0s) return std::nullopt;
    curl_multi_poll(state_->multi.get(), nullptr, 0, static_cast<int>(to_ms(left)), nullptr);
  }
}

void HttpClient::abandon_all() {
  for (const auto& [handle, transfer] : state_->transfers)
    curl_multi_remove_handle(state_->multi.get(), handle);
  state_->transfers.clear();
}

size_t HttpClient::in_flight() const {
  return state_->transfers.size();
}

std::optional<std::string> http_url_problem(const std::string& url) {
  const std::string lower = to_lower(url);
  if (!lower.starts_with("http://") && !lower.starts_with("https://")) {
    return "it must start with http:// or https://";
  }
  const CurlUrl parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  if (code != CURLUE_OK) return to_lower(curl_url_strerror(code));
  return std::nullopt;
}

}  // namespace ethidx::net
