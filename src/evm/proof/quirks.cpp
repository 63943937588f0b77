#include "quirks.hpp"

#include "ethidx/base/keccak.hpp"
#include "ethidx/evm/trie.hpp"

namespace ethidx::evm {
namespace {

constexpr ChainId ethereum_id = 1;
constexpr ChainId cronos_id = 25;
constexpr ChainId zksync_era_id = 324;
constexpr ChainId anvil_id = 31337;

}  // namespace

bool pays_withdrawals_in_coin(const Chain& chain) {
  constexpr std::array<ChainId, 2> gnosis_and_chiado{100, 10'200};
  return std::ranges::count(gnosis_and_chiado, chain.id) == 0;
}

bool commits_to_withdrawals(const Chain& chain) {
  constexpr std::array<ChainId, 4> ethereum_and_testnets{ethereum_id, 11'155'111, 17'000, 560'048};
  return std::ranges::count(ethereum_and_testnets, chain.id) > 0;
}

std::string_view flat_trace_method(const Chain& chain, BlockNumber block) {
  constexpr ChainId arbitrum_id = 42'161;
  constexpr BlockNumber first_nitro_block = 22'207'818;
  return chain.id == arbitrum_id && block < first_nitro_block ? "arbtrace_block" : "trace_block";
}

bool has_state_sync(const Chain& chain) {
  return chain.loose_state_sync_below > 0;
}

std::optional<Hash32> state_sync_transaction(const Chain& chain, const BlockRef& block) {
  if (!chain.may_have_loose_state_sync(block.number)) return std::nullopt;
  std::string key = "matic-bor-receipt-";
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(block.number >> shift);
  return keccak256(key.append(as_text(block.hash)));
}

std::span<const Log> without_state_sync(const Chain& chain, const Header& header, std::span<const Log> logs) {
  const std::optional<Hash32> state_sync = state_sync_transaction(chain, header.ref);
  while (!logs.empty() && logs.back().transaction_hash == state_sync) logs = logs.first(logs.size() - 1);
  return logs;
}

bool has_sidecars_in_root(const Chain& chain) {
  return chain.id == anvil_id;
}

bool commits_to_state_roots(const Chain& chain, const Header& header) {
  constexpr BlockNumber byzantium = 4'370'000;
  // A development network may use Ethereum's id, with all forks from its first block.
  return chain.id == ethereum_id && header.ref.number < byzantium && !header.has_base_fee;
}

bool settles_earlier_blocks(const Chain& chain, const Header& header) {
  return header.settles_earlier_blocks && !chain.is_standard_at(header.ref.number);
}

bool has_unreliable_bloom(const Chain& chain, const Header& header) {
  if (chain.is_standard_at(header.ref.number)) return false;
  // Some chains set every bit in every block.
  const bool is_full = std::ranges::all_of(header.bloom, [](uint8_t byte) { return byte == UINT8_MAX; });
  return is_full || header.settles_earlier_blocks || chain.id == zksync_era_id || chain.id == cronos_id ||
         chain.has_system_transactions_outside_roots();
}

bool suggests_logs(const Chain& chain, const Header& header) {
  return settles_earlier_blocks(chain, header) ? !header.transactions.empty() : !is_empty(header.bloom);
}

void clear_if_replay_is_left_out(const Chain& chain, Header& header) {
  if (!chain.is_replay(header.ref.number) || !header.transactions.empty()) return;
  header.bloom = {};
  header.receipts_root = header.transactions_root = ordered_trie_root({});
}

}  // namespace ethidx::evm
