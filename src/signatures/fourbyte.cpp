#include "ethidx/signatures/fourbyte.hpp"

#include <simdjson.h>

#include "ethidx/abi/declaration.hpp"
#include "ethidx/base/hex.hpp"

namespace ethidx::signatures {
namespace {

std::optional<std::string> signature_hashing_to(ByteView topic, simdjson::dom::element result) {
  std::string_view text;
  if (result["text_signature"].get(text) != simdjson::SUCCESS) return std::nullopt;
  try {
    const abi::Declaration declaration = abi::parse_signature(text);
    const Hash32 hash = abi::topic_of(declaration);
    if (std::ranges::equal(ByteView(hash).first(topic.size()), topic)) return abi::signature_of(declaration);
  } catch (const abi::SyntaxError&) {
    // Anyone can submit a text.
  }
  return std::nullopt;
}

struct Listed {
  std::optional<std::string> outage;
  size_t results = 0;
  std::vector<std::string> signatures;  ///< Those that hash to what was asked for.
};

Listed read_list(const net::HttpReply& reply, ByteView topic) {
  if (reply.failure != net::HttpFailure::none) return {reply.error};
  if (reply.status != 200) return {fmt::format("HTTP {}", reply.status)};
  simdjson::dom::parser parser;
  simdjson::dom::array results;
  if (parser.parse(reply.body)["results"].get(results) != simdjson::SUCCESS)
    return {"its reply is not a list of signatures"};
  Listed listed{.results = results.size()};
  for (const simdjson::dom::element result : results) {
    const std::optional<std::string> signature = signature_hashing_to(topic, result);
    if (signature && std::ranges::count(listed.signatures, *signature) == 0)
      listed.signatures.push_back(*signature);
  }
  return listed;
}

}  // namespace

std::string function_service_url(std::string service_url) {
  constexpr std::string_view of_events = "/event-signatures";
  const size_t start = service_url.rfind(of_events);
  return start == std::string::npos ? service_url
                                    : service_url.replace(start, of_events.size(), "/signatures");
}

net::HttpRequest lookup_request(const std::string& service_url, ByteView topic) {
  const char separator = service_url.find('?') == std::string::npos ? '?' : '&';
  return {.url = fmt::format("{}{}hex_signature={}", service_url, separator, to_hex(topic)),
          .max_reply_bytes = 1 << 20,
          .max_time = lookup_time};
}

Lookup read_lookup(const net::HttpReply& reply, const Hash32& topic) {
  using enum Lookup::Outcome;
  const Listed listed = read_list(reply, topic);
  if (listed.outage) return {outage, *listed.outage};
  if (!listed.signatures.empty()) return {found, listed.signatures.front()};
  return {listed.results == 0 ? unknown : wrong, ""};
}

std::variant<std::vector<std::string>, std::string> read_function_lookup(const net::HttpReply& reply,
                                                                         ByteView selector) {
  Listed listed = read_list(reply, selector);
  if (listed.outage) return *listed.outage;
  return std::move(listed.signatures);
}

}  // namespace ethidx::signatures
