#include "ethidx/model/chain.hpp"

#include <map>

#include "ethidx/base/text.hpp"

namespace ethidx {

bool Chain::is_replay(BlockNumber block) const {
  constexpr ChainId optimism = 10;
  constexpr std::array<BlockNumber, 6> replays{19'022, 45'036, 123'542, 1'135'391, 1'144'468, 1'272'994};
  return id == optimism && std::ranges::binary_search(replays, block);
}

bool Chain::has_system_transactions_outside_roots() const {
  constexpr ChainId hyperevm = 999;
  constexpr ChainId hyperevm_testnet = 998;
  return id == hyperevm || id == hyperevm_testnet;
}

void Chain::set_block_time(Duration measured) {
  // A false time must not make the depth endless.
  constexpr Duration shortest = 10ms;
  const Chain listed = chain_with_id(id);
  block_time = std::max(shortest, listed.block_time > 0s ? std::min(listed.block_time, measured) : measured);
  finality_depth = std::max<int64_t>(listed.finality_depth, finality_time / block_time);
}

const std::vector<Chain>& known_chains() {
  // Partitions are about a hundredth of a chain's history. Rollups are final once Ethereum is, so their
  // depth is half an hour of blocks. Arbitrum's rules became Ethereum's with Nitro.
  static const std::vector<Chain> chains{
      {1, "ethereum", 12s, 250'000, 128, 1536s, 0},
      {11155111, "sepolia", 12s, 250'000, 128, 1536s, 0},
      {17000, "holesky", 12s, 250'000, 128, 1536s, 0},
      {560048, "hoodi", 12s, 250'000, 128, 1536s, 0},
      {56, "bsc", 450ms, 1'000'000, 200, 90s, 0},
      {97, "bsc-testnet", 450ms, 1'000'000, 200, 90s, 0},
      {137, "polygon", 1500ms, 1'000'000, 200, 5min, 0, 80'084'800},
      {80002, "polygon-amoy", 1500ms, 1'000'000, 200, 5min, 0, max_block},
      {42161, "arbitrum", 250ms, 5'000'000, 7200, 30min, 22'207'818},
      {421614, "arbitrum-sepolia", 250ms, 5'000'000, 7200, 30min, 0},
      {10, "optimism", 2s, 1'000'000, 900, 30min, 0},
      {11155420, "optimism-sepolia", 2s, 1'000'000, 900, 30min, 0},
      {8453, "base", 200ms, 500'000, 9000, 30min, 0},
      {84532, "base-sepolia", 200ms, 500'000, 9000, 30min, 0},
      // No recorded block shows that these follow Ethereum's rules, so a failed proof is no lie on them.
      {43114, "avalanche", 2s, 1'000'000, 256, 1min},
      {100, "gnosis", 5s, 500'000, 256, 5min},
      {59144, "linea", 2s, 500'000, 900},
      {534352, "scroll", 3s, 500'000, 600},
      {324, "zksync-era", 1s, 1'000'000, 1800},
      {42220, "celo", 1s, 1'000'000, 1800},
      {130, "unichain", 1s, 1'000'000, 1800},
      {146, "sonic", 1s, 1'000'000, 256, 1min},
      {31337, "anvil", 1s, 1'000'000, 256, 0s},
      {.id = -1, .name = "aptos", .finality_depth = 0},
      {.id = -2, .name = "aptos-testnet", .finality_depth = 0},
      {.id = -4, .name = "aptos-local", .finality_depth = 0},
  };
  return chains;
}

std::optional<Chain> chain_named(std::string_view name) {
  static const std::map<std::string, std::string> aliases{
      {"eth", "ethereum"},          {"mainnet", "ethereum"},    {"bnb", "bsc"},
      {"matic", "polygon"},         {"op", "optimism"},         {"amoy", "polygon-amoy"},
      {"arbitrum-one", "arbitrum"}, {"aptos-mainnet", "aptos"}, {"avax", "avalanche"},
      {"xdai", "gnosis"},           {"zksync", "zksync-era"}};
  std::string wanted = to_lower(name);
  std::ranges::replace(wanted, '_', '-');
  std::ranges::replace(wanted, ' ', '-');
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
