#include "websocket_url.hpp"

#include "curl_handles.hpp"
#include "ethidx/base/base64.hpp"
#include "ethidx/base/bytes.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/net/websocket.hpp"

namespace ethidx::net {
namespace {

std::string as_http(const std::string& url) {
  return "http" + url.substr(2);
}

/// The part after `prefix`, or nothing if the URL has none.
std::string part_of(const CurlUrl& url, CURLUPart part, std::string_view prefix = "", unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url.get(), part, &text, flags) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return std::string(prefix) + text;
}

}  // namespace

std::optional<std::string> websocket_url_problem(const std::string& url) {
  const std::string lower = to_lower(url);
  if (!lower.starts_with("ws://") && !lower.starts_with("wss://"))
    return "it must start with ws:// or wss://";
  return http_url_problem(as_http(url));
}

WebSocketUrl parse_websocket_url(const std::string& url) {
  if (const auto problem = websocket_url_problem(url))
    throw WebSocketError(HttpFailure::unreachable, "the URL is wrong: " + *problem);
  const CurlUrl parts(curl_url(), curl_url_cleanup);
  curl_url_set(parts.get(), CURLUPART_URL, as_http(url).c_str(), 0);

  const std::string host = part_of(parts, CURLUPART_HOST) + part_of(parts, CURLUPART_PORT, ":");
  const std::string credentials = part_of(parts, CURLUPART_USER, "", CURLU_URLDECODE) + ":" +
                                  part_of(parts, CURLUPART_PASSWORD, "", CURLU_URLDECODE);
  return {.origin = part_of(parts, CURLUPART_SCHEME) + "://" + host,
          .host = host,
          .target = part_of(parts, CURLUPART_PATH) + part_of(parts, CURLUPART_QUERY, "?"),
          .authorization = credentials == ":" ? "" : "Basic " + to_base64(credentials)};
}

}  // namespace ethidx::net
