#pragma once

#include <variant>

#include "rpc_client.hpp"

namespace ethidx::evm {

struct SentCall {
  int64_t id = 0;
  Asked asked;
};

std::string request_text(const SentCall& call, std::string_view params);

using Answer = std::variant<Json, Refusal>;

/// The answer to each call of one request, matched by id. A reply that is unfit as a whole refuses them all.
std::vector<Answer> read_answers(const net::HttpReply& reply, const std::vector<SentCall>& calls,
                                 const EndpointConfig& endpoint, simdjson::dom::parser& parser);

}  // namespace ethidx::evm
