#include "replies.hpp"

#include <simdjson.h>

#include "ethidx/abi/abi_file.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::contracts {
namespace {

using Outcome = ExplorerReply::Outcome;
using Member = simdjson::simdjson_result<simdjson::dom::element>;

constexpr size_t longest_contract_name = 64;
constexpr size_t most_verified_events = 1000;
constexpr size_t most_claimed_implementations = 100;

/// Explorers write a number as a string or as a number, and leave out what they do not know.
std::string text_in(const Member& member) {
  if (std::string_view text; member.get(text) == simdjson::SUCCESS) return std::string(text);
  return member.is_number() ? simdjson::minify(member.value_unsafe()) : "";
}

ExplorerReply trouble(Outcome outcome, std::string message, std::optional<Duration> wait = std::nullopt) {
  return {outcome, {}, std::move(message), wait};
}

std::optional<ExplorerReply> trouble_of_http(const net::HttpReply& reply) {
  if (reply.failure != net::HttpFailure::none) return trouble(Outcome::outage, reply.error);
  if (reply.status == 429) return trouble(Outcome::wait, "HTTP 429", reply.retry_after);
  return std::nullopt;
}

ExplorerReply not_understood(const net::HttpReply& reply) {
  return trouble(Outcome::outage, reply.status == 200 ? "its reply is not what an explorer gives"
                                                      : fmt::format("HTTP {}", reply.status));
}

bool is_of_another(const Member& address, const Address& asked) {
  return parse_hex_as<Address>(text_in(address)).value_or(asked) != asked;
}

/// An ABI that cannot be read leaves the contract as if it were not verified.
void take_abi(ExplorerContract& contract, std::string_view name, std::string json) {
  simdjson::dom::parser parser;
  if (!parser.parse(json).is_array()) return;
  try {
    contract.events = abi::parse_abi_file(json);
  } catch (const abi::NoEvents&) {
    // Most proxies have none of their own.
  } catch (const abi::SyntaxError&) {
    return;
  }
  if (contract.events.size() > most_verified_events) return contract.events.clear();
  contract.abi_json = std::move(json);
  // The name goes into those of files and views.
  for (const unsigned char letter : name.substr(0, longest_contract_name))
    contract.name += std::isalnum(letter) != 0 && letter < 0x80 ? static_cast<char>(letter) : '_';
  if (contract.name.empty()) contract.name = "Contract";
}

void take_implementation(ExplorerContract& contract, const Member& member) {
  const Address address = parse_hex_as<Address>(text_in(member)).value_or(Address{});
  if (address != Address{} && std::ranges::count(contract.implementations, address) == 0 &&
      contract.implementations.size() < most_claimed_implementations)
    contract.implementations.push_back(address);
}

void take_deployment(ExplorerContract& contract, const Member& block, const Member& transaction) {
  contract.deployed_in = parse_integer(text_in(block));
  if (contract.deployed_in < 0 || contract.deployed_in >= max_block) contract.deployed_in.reset();
  contract.deployed_by = parse_hex_as<Hash32>(text_in(transaction));
}

/// Its errors come with HTTP 200, and only their text tells what to do.
ExplorerReply etherscan_error(const std::string& text) {
  const std::string lower = to_lower(text);
  const auto starts_with = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return lower.starts_with(start); });
  };
  if (starts_with({"no data found", "contract source code not verified"})) return {};
  if (starts_with({"too many invalid api key attempts"})) return trouble(Outcome::wait, text, 30s);
  if (starts_with({"max rate limit", "max calls per sec", "max daily rate", "community free api limit"}))
    return trouble(Outcome::wait, text);
  if (starts_with({"invalid api key", "missing/invalid api key", "missing or unsupported chainid",
                   "free api access is not supported"}))
    return trouble(Outcome::refused, text);
  return trouble(Outcome::outage, text);
}

}  // namespace

ExplorerReply read_sourcify(const net::HttpReply& reply, const Address& asked) {
  if (const auto failure = trouble_of_http(reply)) return *failure;
  simdjson::dom::parser parser;
  simdjson::dom::object root;
  if (parser.parse(reply.body).get(root) != simdjson::SUCCESS) return not_understood(reply);
  const std::string code = text_in(root["customCode"]);
  if (code == "unsupported_chain" || code == "invalid_parameter" || code == "route_not_found")
    return trouble(Outcome::refused, fmt::format("{}: {}", code, text_in(root["message"])));
  if (root["match"].is_null() && (reply.status == 404 || reply.status == 200)) return {};
  if (reply.status != 200 || !root["match"].is_string() || is_of_another(root["address"], asked))
    return not_understood(reply);

  ExplorerReply read;
  if (root["abi"].is_array())
    take_abi(read.contract, text_in(root["compilation"]["name"]),
             simdjson::minify(root["abi"].value_unsafe()));
  take_deployment(read.contract, root["deployment"]["blockNumber"], root["deployment"]["transactionHash"]);
  if (simdjson::dom::array list; root["proxyResolution"]["implementations"].get(list) == simdjson::SUCCESS) {
    for (const simdjson::dom::element one : list) take_implementation(read.contract, one["address"]);
  }
  return read;
}

ExplorerReply read_etherscan(const net::HttpReply& reply, const Address& asked) {
  if (const auto failure = trouble_of_http(reply)) return *failure;
  simdjson::dom::parser parser;
  simdjson::dom::object root;
  if (parser.parse(reply.body).get(root) != simdjson::SUCCESS) return not_understood(reply);
  const std::string status = text_in(root["status"]);
  if (status == "0") {
    const std::string result = text_in(root["result"]);
    return etherscan_error(result.empty() ? text_in(root["message"]) : result);
  }
  simdjson::dom::array results;
  if (status != "1" || root["result"].get(results) != simdjson::SUCCESS) return not_understood(reply);
  if (results.size() == 0) return {};
  const simdjson::dom::element entry = *results.begin();
  if (is_of_another(entry["Address"], asked) || is_of_another(entry["contractAddress"], asked))
    return not_understood(reply);

  ExplorerReply read;
  take_abi(read.contract, text_in(entry["ContractName"]), text_in(entry["ABI"]));
  take_deployment(read.contract, entry["blockNumber"], entry["txHash"]);
  take_implementation(read.contract, entry["Implementation"]);
  take_implementation(read.contract, entry["ImplementationAddress"]);
  if (simdjson::dom::array list; entry["ImplementationAddresses"].get(list) == simdjson::SUCCESS) {
    for (simdjson::dom::element one : list)
      take_implementation(read.contract, Member(simdjson::dom::element(one)));
  }
  return read;
}

}  // namespace ethidx::contracts
