// An input is the body of a JSON-RPC reply. One of odd length comes with an HTTP error.

#include "evm/rpc/envelope.hpp"
#include "refusals.hpp"

namespace ethidx::fuzz {

void try_input(std::string_view input) {
  static simdjson::dom::parser parser;
  const net::HttpReply http{.status = input.size() % 2 == 0 ? 200 : 429, .body = std::string(input)};
  const std::vector<evm::SentCall> calls{{1, {.method = "eth_getLogs", .blocks = 10'000, .calls = 2}},
                                         {2, {.method = "eth_getBlockByNumber", .calls = 2}}};
  const std::vector<evm::Answer> answers = evm::read_answers(http, calls, endpoint, parser);
  expect(answers.size() == calls.size(), "each call has an answer");
  for (const evm::Answer& answer : answers) {
    if (const auto* refusal = std::get_if<Refusal>(&answer)) check_refusal(*refusal);
  }
}

}  // namespace ethidx::fuzz
