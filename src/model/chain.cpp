#include "ethidx/model/chain.hpp"

#include <map>

#include "ethidx/base/text.hpp"

namespace ethidx {

const std::vector<Chain>& known_chains() {
  // Partitions are about a hundredth of a chain's history. Rollups are final once Ethereum is, so their
  // depth is half an hour of blocks. Arbitrum's rules became Ethereum's with Nitro.
  static const std::vector<Chain> chains{
      {1, "ethereum", 12s, 250'000, 128, 0},
      {11155111, "sepolia", 12s, 250'000, 128, 0},
      {17000, "holesky", 12s, 250'000, 128, 0},
      {560048, "hoodi", 12s, 250'000, 128, 0},
      {56, "bsc", 450ms, 1'000'000, 200, 0},
      {97, "bsc-testnet", 450ms, 1'000'000, 200, 0},
      {137, "polygon", 1500ms, 1'000'000, 200, 0, 80'084'800},
      {80002, "polygon-amoy", 1500ms, 1'000'000, 200, 0, max_block},
      {42161, "arbitrum", 250ms, 5'000'000, 7200, 22'207'818},
      {421614, "arbitrum-sepolia", 250ms, 5'000'000, 7200, 0},
      {10, "optimism", 2s, 1'000'000, 900, 0},
      {11155420, "optimism-sepolia", 2s, 1'000'000, 900, 0},
      {8453, "base", 2s, 500'000, 900, 0},
      {84532, "base-sepolia", 2s, 500'000, 900, 0},
      {.id = -1, .name = "aptos", .finality_depth = 0},
      {.id = -2, .name = "aptos-testnet", .finality_depth = 0},
      {.id = -4, .name = "aptos-local", .finality_depth = 0},
  };
  return chains;
}

std::optional<Chain> chain_named(std::string_view name) {
  static const std::map<std::string, std::string> aliases{
      {"eth", "ethereum"},          {"mainnet", "ethereum"},   {"bnb", "bsc"},
      {"matic", "polygon"},         {"op", "optimism"},        {"amoy", "polygon-amoy"},
      {"arbitrum-one", "arbitrum"}, {"aptos-mainnet", "aptos"}};
  std::string wanted = to_lower(name);
  std::ranges::replace(wanted, '_', '-');
  if (const auto alias = aliases.find(wanted); alias != aliases.end()) wanted = alias->second;
  for (const Chain& chain : known_chains()) {
    if (chain.name == wanted) return chain;
  }
  const auto network =
      wanted.starts_with("aptos-") ? parse_integer(wanted.substr(wanted.find('-') + 1)) : std::nullopt;
  return network && *network > 0 ? std::optional(chain_with_id(-*network)) : std::nullopt;
}

Chain chain_with_id(ChainId id) {
  for (const Chain& chain : known_chains()) {
    if (chain.id == id) return chain;
  }
  if (is_aptos(id)) return {.id = id, .name = "aptos" + std::to_string(id), .finality_depth = 0};
  return {.id = id, .name = "chain-" + std::to_string(id)};
}

}  // namespace ethidx
