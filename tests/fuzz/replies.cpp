// An input is the body of a reply, which every reader of EVM and Aptos replies gets.

#include "evm/replies.hpp"
#include "aptos/reply.hpp"
#include "aptos/transaction.hpp"
#include "evm/envelope.hpp"
#include "evm/proofs.hpp"
#include "evm/transaction_proofs.hpp"
#include "target.hpp"

namespace ethidx::fuzz {
namespace {

using Json = simdjson::dom::element;

const std::string api_key = "k3yk3yk3yk3yk3yk3yk3yk3y";
const EndpointConfig endpoint{.name = "node", .url = "http://127.0.0.1:1/v2/" + api_key};

void check_refusal(const Refusal& refusal) {
  expect(is_storable(refusal.message), "a refusal can be stored");
  expect(refusal.message.find(api_key) == std::string::npos, "a refusal hides the key");
  expect(refusal.limit.value_or(1) > 0, "a stated limit allows something");
  expect(refusal.wait.value_or(Duration{}) >= Duration{}, "a wait is not negative");
}

void may_refuse(const auto& step) {
  try {
    step();
  } catch (const Refused& refused) {
    check_refusal(refused.refusal());
  }
}

/// With `receipts` beside a block's own members, one input reaches the proofs that need both.
void read_block(Json result, const Chain& chain) {
  const evm::Header header = evm::parse_full_block(result, chain);
  may_refuse([&] { evm::prove_header(chain, header); });
  may_refuse([&] { evm::prove_body(chain, header); });
  Json listed;
  if (result["receipts"].get(listed) != simdjson::SUCCESS) return;
  const evm::Receipts receipts =
      evm::parse_receipts(listed, evm::state_sync_transaction(chain, header.ref), evm::Detail::transactions);
  may_refuse([&] { evm::prove_by_bloom(chain, header, receipts.logs); });
  may_refuse([&] { evm::prove_by_receipts(chain, header, receipts); });
  may_refuse([&] { evm::prove_outcomes(chain, header, receipts); });
}

void read_result(Json result) {
  may_refuse([&] { evm::parse_number(result); });
  may_refuse([&] { evm::parse_logs(result); });
  may_refuse([&] { evm::parse_header(result); });
  may_refuse([&] { evm::parse_receipt_logs(result); });
  may_refuse([&] { evm::parse_receipts(result, std::nullopt); });
  for (const char* name : {"ethereum", "polygon", "arbitrum", "optimism"})
    may_refuse([&] { read_block(result, *chain_named(name)); });
}

void read_as_evm(const net::HttpReply& http, simdjson::dom::parser& parser) {
  const std::vector<evm::SentCall> calls{{1, {.method = "eth_getLogs", .blocks = 10'000, .calls = 2}},
                                         {2, {.method = "eth_getBlockByNumber", .calls = 2}}};
  const std::vector<evm::Answer> answers = evm::read_answers(http, calls, endpoint, parser);
  expect(answers.size() == calls.size(), "each call has an answer");
  for (const evm::Answer& answer : answers) {
    if (const auto* refusal = std::get_if<Refusal>(&answer)) {
      check_refusal(*refusal);
    } else {
      read_result(std::get<Json>(answer));
    }
  }
}

void read_as_aptos(const net::HttpReply& http, simdjson::dom::parser& parser) {
  const aptos::Reply reply(http, endpoint, parser);
  may_refuse([&] { aptos::timestamp_s_of(reply.json(), 7); });
  may_refuse([&] {
    for (const MoveEvent& event : aptos::events_of(reply.json(), 7, {}))
      expect(is_storable(event.type) && is_storable(event.data), "an event can be stored");
  });
}

}  // namespace

void try_input(std::string_view input) {
  static simdjson::dom::parser parser;
  for (const long status : {200, 429}) {
    const net::HttpReply http{.status = status, .body = std::string(input)};
    read_as_evm(http, parser);
    read_as_aptos(http, parser);
  }
}

}  // namespace ethidx::fuzz
