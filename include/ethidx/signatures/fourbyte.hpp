#pragma once

#include <variant>

#include "ethidx/base/bytes.hpp"
#include "ethidx/net/http_client.hpp"

namespace ethidx::signatures {

inline constexpr std::string_view public_fourbyte_url =
    "https://www.4byte.directory/api/v1/event-signatures/";

constexpr auto lookup_time = 10s;

net::HttpRequest lookup_request(const std::string& service_url, ByteView topic);
/// The service's list of functions, given that of its events.
std::string function_service_url(std::string service_url);

struct Lookup {
  enum class Outcome {
    found,
    unknown,  ///< The service has no signature for the topic.
    wrong,    ///< It gave only texts that do not hash to the topic.
    outage,
  };
  Outcome outcome = Outcome::outage;
  std::string text;  ///< The signature, or the cause of the outage.
};

Lookup read_lookup(const net::HttpReply& reply, const Hash32& topic);

/// Every signature in the reply that has the selector, or else the cause of the outage.
std::variant<std::vector<std::string>, std::string> read_function_lookup(const net::HttpReply& reply,
                                                                         ByteView selector);

}  // namespace ethidx::signatures
