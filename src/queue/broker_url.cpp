#include "ethidx/queue/broker_url.hpp"

#include <curl/curl.h>

#include <memory>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::queue {
namespace {

constexpr int plain_port = 5672;
constexpr int tls_port = 5671;
constexpr int64_t largest_16_bit = 65535;
constexpr std::string_view wrong_port = "its port is not a number from 1 to 65535";

UsageError malformed(std::string_view problem) {
  return UsageError("{}; write it as amqp://USER:PASSWORD@HOST:PORT/VHOST", problem);
}

/// Takes off `text` what follows the first `mark`.
std::optional<std::string_view> cut_after(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view after = text.substr(at + 1);
  text = text.substr(0, at);
  return after;
}

/// The parts of a URL that has no user or password, as libcurl reads them.
class UrlParts {
 public:
  UrlParts(std::string_view scheme, std::string_view rest) {
    // libcurl would skip a third slash, and take the vhost for the host.
    if (rest.starts_with('/')) throw malformed("it names no host");
    std::string text = fmt::format("{}://", scheme);
    // An AMQP URL has no fragment, so a # is part of the vhost or of a file's name.
    for (const char letter : rest) text += letter == '#' ? "%23" : std::string(1, letter);
    switch (curl_url_set(url_.get(), CURLUPART_URL, text.c_str(),
                         CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS | CURLU_ALLOW_SPACE)) {
      case CURLUE_OK: return;
      case CURLUE_BAD_PORT_NUMBER: throw malformed(wrong_port);
      case CURLUE_BAD_IPV6: throw malformed("its IPv6 address is wrong, or is not closed with ]");
      default: throw malformed("it names no host");
    }
  }

  /// It is empty if the URL lacks that part.
  [[nodiscard]] std::string get(CURLUPart part) const {
    char* text = nullptr;
    if (curl_url_get(url_.get(), part, &text, 0) != CURLUE_OK) return "";
    return std::unique_ptr<char, decltype(&curl_free)>(text, curl_free).get();
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

void read_address(const UrlParts& parts, BrokerUrl& url) {
  url.host = parts.get(CURLUPART_HOST);
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  if (const std::string zone = parts.get(CURLUPART_ZONEID); !zone.empty()) url.host += "%" + zone;
  const int usual_port = url.uses_tls ? tls_port : plain_port;
  url.port = static_cast<int>(parse_integer(parts.get(CURLUPART_PORT)).value_or(usual_port));
  if (url.port == 0) throw malformed(wrong_port);
}

// Unknown parameters, such as frame_max, are ignored, since they may be for other clients that share the URL.
void read_parameter(std::string_view name, const std::string& value, BrokerUrl& url) {
  if (name == "cacertfile") url.ca_file = value;
  if (name == "certfile") url.certificate_file = value;
  if (name == "keyfile") url.key_file = value;
  if (name == "verify") {
    if (value != "verify_peer" && value != "verify_none")
      throw UsageError("its `verify` must be verify_peer or verify_none");
    url.verifies_peer = value == "verify_peer";
  }
  if (name == "heartbeat") {
    const auto seconds = parse_integer(value);
    if (!seconds || *seconds < 0 || *seconds > largest_16_bit)
      throw UsageError("its `heartbeat` must be from 0 to 65535 seconds");
    url.heartbeat = std::chrono::seconds(*seconds);
  }
}

}  // namespace

std::string BrokerUrl::address() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

BrokerUrl parse_broker_url(std::string_view text) {
  BrokerUrl url;
  text = trim(text);
  if (const size_t mark = text.find("://"); mark != std::string_view::npos) {
    const std::string scheme = to_lower(text.substr(0, mark));
    if (scheme != "amqp" && scheme != "amqps") throw malformed("it must start with amqp:// or amqps://");
    url.uses_tls = scheme == "amqps";
    text.remove_prefix(mark + 3);
  }
  // A password may hold any character unescaped, which no URL parser accepts, so it is taken out first.
  if (const size_t mark = text.rfind('@'); mark != std::string_view::npos) {
    std::string_view user = text.substr(0, mark);
    url.password = percent_decoded(cut_after(user, ':').value_or(""));
    url.user = percent_decoded(user);
    text.remove_prefix(mark + 1);
  }
  const UrlParts parts(url.uses_tls ? "amqps" : "amqp", text);
  read_address(parts, url);
  if (const std::string path = parts.get(CURLUPART_PATH); path.size() > 1)
    url.vhost = percent_decoded(path.substr(1));
  const std::string query = parts.get(CURLUPART_QUERY);
  for (std::string_view name : split(query, '&')) {
    const std::string value = percent_decoded(cut_after(name, '=').value_or(""));
    read_parameter(name, value, url);
  }

  if (url.certificate_file.empty() != url.key_file.empty())
    throw UsageError("it must have both `certfile` and `keyfile`, or neither");
  if (!url.uses_tls && !(url.ca_file.empty() && url.key_file.empty()))
    throw UsageError("it names a certificate, so it must start with amqps://");
  return url;
}

}  // namespace ethidx::queue
