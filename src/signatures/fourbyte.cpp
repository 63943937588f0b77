#include "ethidx/signatures/fourbyte.hpp"

#include <simdjson.h>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::signatures {
namespace {

std::optional<std::string> signature_hashing_to(const Hash32& topic, simdjson::dom::element result) {
  std::string_view text;
  if (result["text_signature"].get(text) != simdjson::SUCCESS) return std::nullopt;
  try {
    const abi::Declaration declaration = abi::parse_signature(text);
    if (abi::topic_of(declaration) == topic) return abi::signature_of(declaration);
  } catch (const abi::SyntaxError&) {
    // Anyone can submit a text.
  }
  return std::nullopt;
}

}  // namespace

net::HttpRequest lookup_request(const std::string& service_url, const Hash32& topic) {
  const char separator = service_url.find('?') == std::string::npos ? '?' : '&';
  return {.url = fmt::format("{}{}hex_signature={}", service_url, separator, to_hex(topic)),
          .max_reply_bytes = 1 << 20,
          .max_time = lookup_time};
}

Lookup read_lookup(const net::HttpReply& reply, const Hash32& topic) {
  using enum Lookup::Outcome;
  if (reply.failure != net::HttpFailure::none) return {outage, reply.error};
  if (reply.status != 200) return {outage, fmt::format("HTTP {}", reply.status)};
  simdjson::dom::parser parser;
  simdjson::dom::array results;
  if (parser.parse(reply.body)["results"].get(results) != simdjson::SUCCESS) {
    return {outage, "its reply is not a list of signatures"};
  }
  for (const simdjson::dom::element result : results) {
    if (auto signature = signature_hashing_to(topic, result)) return {found, std::move(*signature)};
  }
  return {results.size() == 0 ? unknown : wrong, ""};
}

}  // namespace ethidx::signatures
