#include "explorers/replies.hpp"

#include <catch2/catch.hpp>

#include "ethidx/base/files.hpp"
#include "ethidx/base/hex.hpp"
#include "support/shared_data.hpp"

namespace ethidx::contracts {
namespace {

using enum ExplorerReply::Outcome;

const Address usdt = parse_hex_as<Address>("0xdac17f958d2ee523a2206206994597c13d831ec7").value();

ExplorerReply sourcify(long status, std::string body) {
  return read_sourcify({.status = status, .body = std::move(body)}, usdt);
}

ExplorerReply etherscan(std::string body, const Address& asked = usdt) {
  return read_etherscan({.status = 200, .body = std::move(body)}, asked);
}

std::string with_result(std::string_view entry) {
  return fmt::format(R"({{"status":"1","message":"OK","result":{}}})",
                     entry.starts_with('[') ? std::string(entry) : fmt::format("[{}]", entry));
}

TEST_CASE("the recorded replies are read") {
  const auto folder = test::shared_data("explorers");
  if (!folder) return;
  const auto recorded = [&](const std::string& name) {
    return read_text_file(*folder / (name + ".json.gz"), 1 << 24);
  };

  const ExplorerContract tether = sourcify(200, recorded("sourcify/v2-contract-usdt")).contract;
  CHECK(tether.name == "TetherToken");
  CHECK(tether.events.size() == 11);
  CHECK(tether.deployed_in == 4'634'748);
  CHECK(tether.implementations.empty());

  const ExplorerContract apes = etherscan(recorded("etherscan/getsourcecode-bayc")).contract;
  CHECK(apes.name == "BoredApeYachtClub");
  CHECK(std::ranges::count(apes.events, "ApprovalForAll", &abi::Declaration::name) == 1);
  CHECK(std::ranges::count(etherscan(recorded("etherscan/getsourcecode-vyper")).contract.events,
                           "StrategyReported", &abi::Declaration::name) == 1);

  const ExplorerReply unverified = etherscan(recorded("etherscan/getsourcecode-not-verified"));
  CHECK(unverified.outcome == answered);
  CHECK_FALSE(unverified.contract.is_verified());

  CHECK(etherscan(with_result(recorded("etherscan/result-only/getsourcecode-proxy")))
            .contract.implementations.size() == 1);
  CHECK(etherscan(with_result(recorded("etherscan/result-only/getsourcecode-plain")))
            .contract.implementations.empty());
  const Address created = parse_hex_as<Address>("0x3a23f943181408eac424116af7b7790c94cb97a5").value();
  CHECK(etherscan(with_result(recorded("etherscan/result-only/getcontractcreation-proxy")), created)
            .contract.deployed_by);
  CHECK(
      etherscan(with_result(recorded("etherscan/result-only/getcontractcreation-plain")), created).outcome ==
      outage);
}

TEST_CASE("each error of Sourcify leads to its action") {
  const auto error = [](long status, std::string_view code) {
    return sourcify(status, fmt::format(R"({{"customCode":"{}","message":"m","errorId":"1"}})", code))
        .outcome;
  };
  CHECK(error(400, "unsupported_chain") == refused);
  CHECK(error(400, "invalid_parameter") == refused);
  CHECK(error(404, "route_not_found") == refused);
  CHECK(error(429, "too_many_requests") == wait);
  CHECK(error(500, "internal_error") == outage);
  CHECK(sourcify(404, "<html>").outcome == outage);
  CHECK(sourcify(200, "{}").outcome == outage);
  const ExplorerReply miss = sourcify(404, R"({"match":null,"chainId":"1"})");
  CHECK(miss.outcome == answered);
  CHECK_FALSE(miss.contract.is_verified());
  CHECK(
      sourcify(200,
               R"({"match":"match","abi":[],"proxyResolution":{"proxyResolutionError":{}},"deployment":{}})")
          .contract.is_verified());
  CHECK_FALSE(
      sourcify(200, R"({"match":"match","abi":[{"type":"event","name":"a b"}]})").contract.is_verified());
}

TEST_CASE("each error of Etherscan leads to its action") {
  const auto error = [](std::string_view text) {
    return etherscan(fmt::format(R"({{"status":"0","message":"NOTOK","result":"{}"}})", text));
  };
  for (const char* text :
       {"Max rate limit reached, please use API Key", "Max calls per sec rate limit reached (3/sec)",
        "Community Free API limit reached"})
    CHECK(error(text).outcome == wait);
  CHECK(error("Too many invalid api key attempts, please try again later").wait == 30s);
  for (const char* text : {"Invalid API Key (#err2)", "Missing or unsupported chainid parameter",
                           "Free API access is not supported for this chain"})
    CHECK(error(text).outcome == refused);
  CHECK(error("Unexpected error").outcome == outage);
  CHECK(etherscan("<!DOCTYPE html>").outcome == outage);
  CHECK(etherscan(R"({"status":"0","message":"No data found","result":null})").outcome == answered);
}

TEST_CASE("Blockscout's forms are read") {
  const ExplorerReply bare = etherscan(with_result(fmt::format(R"({{"Address":"{}"}})", to_hex(usdt))));
  CHECK(bare.outcome == answered);
  CHECK_FALSE(bare.contract.is_verified());
  const std::string first = to_hex(Address{1});
  CHECK(
      etherscan(
          with_result(fmt::format(
              R"({{"ABI":"[]","IsProxy":"true","ImplementationAddress":"{0}","ImplementationAddresses":["{0}","{1}"]}})",
              first, to_hex(Address{2}))))
          .contract.implementations == std::vector{Address{1}, Address{2}});
  CHECK(etherscan(with_result(R"({"blockNumber":"12"})")).contract.deployed_in == 12);
}

}  // namespace
}  // namespace ethidx::contracts
