#include "reply.hpp"

#include <fmt/core.h>

#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::aptos {
namespace {

using enum RefusalKind;

constexpr size_t longest_read_message = 4000;
constexpr int64_t longest_window_s = 3600;

RefusalKind kind_of(net::HttpFailure failure) {
  switch (failure) {
    case net::HttpFailure::unreachable: return unreachable;
    case net::HttpFailure::timeout: return timeout;
    case net::HttpFailure::too_large: return size;
    default: return passing;
  }
}

RefusalKind kind_of(long status, std::string_view error_code) {
  switch (status) {
    case 401: return auth;
    case 402: return quota;
    case 403: return error_code == "api_disabled" ? method : auth;
    case 404: return error_code == "transaction_not_found" ? not_yet_known : passing;
    case 410: return pruned;
    case 429: return rate;
    default: return passing;
  }
}

/// The hosted gateway ends its 429 with "per 300 seconds window".
std::optional<Duration> window_in(std::string_view message) {
  const size_t end = message.find(" seconds window");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view lead = message.substr(0, end);
  const std::optional<int64_t> seconds = parse_integer(lead.substr(lead.rfind(' ') + 1));
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, longest_window_s));
}

std::optional<Ledger> ledger_in(const net::HttpReply& http) {
  const auto number = [&](const char* name) {
    const auto header = http.headers.find(name);
    const auto value = header == http.headers.end() ? std::nullopt : parse_integer(header->second);
    return value && *value >= 0 && *value < max_block ? value : std::nullopt;
  };
  const auto id = number("x-aptos-chain-id");
  const auto oldest = number("x-aptos-ledger-oldest-version");
  const auto version = number("x-aptos-ledger-version");
  return id && oldest && version ? std::optional(Ledger{-*id, *oldest, *version}) : std::nullopt;
}

}  // namespace

Reply::Reply(const net::HttpReply& http, const EndpointConfig& endpoint, simdjson::dom::parser& parser)
    : ledger_(ledger_in(http)) {
  const auto safe = [&](std::string_view text) {
    return printable(redact(std::string(text), endpoint.url, endpoint.headers));
  };
  if (http.failure != net::HttpFailure::none) {
    refusal_ = {kind_of(http.failure), safe(http.error)};
    return;
  }
  const bool is_json = parser.parse(http.body).get(json_) == simdjson::SUCCESS;
  if (http.status == 200) {
    if (!is_json) refusal_ = {passing, "the reply is not JSON"};
    return;
  }
  std::string_view message = trim(http.body);
  if (std::string_view text; is_json && json_["message"].get(text) == simdjson::SUCCESS) message = text;
  if (std::string_view text; is_json && json_["error_code"].get(text) == simdjson::SUCCESS)
    error_code_ = text;
  message = message.substr(0, longest_read_message);

  // Whoever added it could otherwise read any server that ethidx can reach.
  const std::string words = endpoint.added ? "" : message.starts_with('<') ? "an HTML page" : safe(message);
  Refusal& refusal = refusal_.emplace(Refusal{kind_of(http.status, error_code_)});
  refusal.message = trim(fmt::format("HTTP {} {}", http.status, words));
  refusal.wait = http.retry_after;
  if (refusal.kind == rate && !refusal.wait) refusal.wait = window_in(message);
}

Json Reply::json() const {
  if (refusal_) throw Refused(*refusal_);
  return json_;
}

Ledger Reply::ledger() const {
  if (refusal_) throw Refused(*refusal_);
  if (!ledger_) throw Refused(passing, "the reply lacks the X-Aptos headers, which say what the node holds");
  return *ledger_;
}

}  // namespace ethidx::aptos
