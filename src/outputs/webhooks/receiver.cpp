#include "receiver.hpp"

#include <openssl/hmac.h>

#include "ethidx/base/base64.hpp"
#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::outputs {
namespace {

constexpr auto time_to_answer = 15s;
// So that a message which is being accepted as the process stops is not sent again.
constexpr auto time_to_answer_when_stopped = 1s;
constexpr auto for_ever = 24h * 3650;
constexpr long http_gone = 410;

}  // namespace

std::optional<std::string> key_in_secret(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  const auto key = secret.starts_with(prefix) ? from_base64(secret.substr(prefix.size())) : std::nullopt;
  return key && key->size() >= 24 && key->size() <= 64 ? key : std::nullopt;
}

std::string signature_header(const std::vector<std::string>& keys, const Message& message,
                             int64_t unix_seconds) {
  const std::string content = fmt::format("{}.{}.{}", message.id, unix_seconds, message.body);
  std::vector<std::string> signatures;
  for (const std::string& key : keys) {
    Hash32 digest{};
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), as_bytes(content).data(), content.size(),
         digest.data(), nullptr);
    signatures.push_back("v1," + to_base64(as_text(digest)));
  }
  return join(signatures, " ");
}

std::optional<Receiver::Refusal> Receiver::send(const Message& message, const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
  const int64_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  http_.start(0, {.url = settings_.url,
                  .headers = {"webhook-id: " + message.id, fmt::format("webhook-timestamp: {}", now),
                              "webhook-signature: " + signature_header(settings_.keys, message, now)},
                  .body = message.body,
                  .max_reply_bytes = 1 << 20,
                  .max_time = time_to_answer});
  std::optional<net::HttpReply> reply;
  for (Instant give_up_at = Instant::max(); !(reply = http_.next(100ms)); Heartbeat::beat()) {
    if (stop.stop_requested()) give_up_at = std::min(give_up_at, Clock::now() + time_to_answer_when_stopped);
    if (Clock::now() > give_up_at) throw Cancelled();
  }
  // The status decides, whatever becomes of the body. That is never shown, since it may echo the URL.
  if (reply->status / 100 == 2) return std::nullopt;
  const std::string host = url_host(settings_.url);
  if (reply->status == http_gone)
    return Refusal{host + " answered 410, so nothing is sent until the section is edited or ethidx restarts",
                   for_ever};
  if (reply->status >= 300)
    return Refusal{fmt::format("{} answered {}", host, reply->status), reply->retry_after};
  if (reply->failure == net::HttpFailure::timeout)
    return Refusal{fmt::format("{} did not answer within {} seconds", host, time_to_answer.count())};
  // libcurl gives the milliseconds, which would make each failure a new line in the log.
  return Refusal{host + (reply->failure == net::HttpFailure::unreachable
                             ? " cannot be reached"
                             : ": " + redact(printable(reply->error), settings_.url))};
}

}  // namespace ethidx::outputs
