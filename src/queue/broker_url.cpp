#include "ethidx/queue/broker_url.hpp"

#include <algorithm>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::queue {
namespace {

constexpr int plain_port = 5672;
constexpr int tls_port = 5671;
constexpr int64_t largest_16_bit = 65535;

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

void read_address(std::string_view text, BrokerUrl& url) {
  std::optional<std::string_view> port;
  if (text.starts_with('[')) {
    text.remove_prefix(1);
    std::string_view rest = cut_after(text, ']').value_or("unclosed");
    port = cut_after(rest, ':');
    if (!rest.empty()) throw malformed("its IPv6 address is not closed with ]");
  } else {
    port = cut_after(text, ':');
  }
  const auto is_allowed = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view(".-_:%").find(letter) != std::string_view::npos;
  };
  if (text.empty() || !std::ranges::all_of(text, is_allowed)) throw malformed("it names no host");
  url.host = text;
  const auto number = port ? parse_integer(*port) : url.uses_tls ? tls_port : plain_port;
  if (!number || *number < 1 || *number > largest_16_bit)
    throw malformed("its port is not a number from 1 to 65535");
  url.port = static_cast<int>(*number);
}

// Others, such as frame_max, tune other clients that share the URL.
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
  if (const size_t mark = text.rfind('@'); mark != std::string_view::npos) {
    std::string_view user = text.substr(0, mark);
    url.password = percent_decoded(cut_after(user, ':').value_or(""));
    url.user = percent_decoded(user);
    text.remove_prefix(mark + 1);
  }
  for (std::string_view name : split(cut_after(text, '?').value_or(""), '&')) {
    const std::string value = percent_decoded(cut_after(name, '=').value_or(""));
    read_parameter(name, value, url);
  }
  if (const auto vhost = cut_after(text, '/'); vhost && !vhost->empty()) url.vhost = percent_decoded(*vhost);
  read_address(text, url);

  if (url.certificate_file.empty() != url.key_file.empty())
    throw UsageError("it must have both `certfile` and `keyfile`, or neither");
  if (!url.uses_tls && !(url.ca_file.empty() && url.key_file.empty()))
    throw UsageError("it names a certificate, so it must start with amqps://");
  return url;
}

}  // namespace ethidx::queue
