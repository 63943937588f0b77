#include "transactions.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/evm/rlp.hpp"
#include "ethidx/evm/trie.hpp"
#include "missing_receipts.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "proof/transaction_proofs.hpp"
#include "receipts.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t single_receipts_per_request = 50;

/// Proves blocks, and joins the transactions that are left in their bodies with their receipts.
class Joiner {
 public:
  /// `have_logs` says that the transactions were chosen by their logs, so each has run.
  Joiner(const Node& node, const FetchRequest& request, bool have_logs)
      : node_(node), request_(request), have_logs_(have_logs) {}

  void prove_block(const Header& block) const {
    if (block.transactions.empty() && block.hash_matches && block.transactions_root != ordered_trie_root({}))
      throw lacks("the transactions", block.ref.number);
    prove(Verification::bloom, block, [&] { prove_header(node_.chain, block); });
    prove(Verification::bloom, block, [&] { prove_body(node_.chain, block); });
    if (block.body.ends_in_state_sync && request_.level == Verification::bloom)
      fail_proof(Failure::incomplete, block, Verification::bloom,
                 "the transactions root covers a state sync's data");
  }

  std::vector<Transaction> join(Headers blocks, const ReceiptsByBlock& at_hand) {
    std::vector<const Header*> unread;
    for (const auto& [number, block] : blocks) {
      if (block.body.transactions.empty()) continue;
      const auto receipts = at_hand.find(number);
      receipts == at_hand.end() ? unread.push_back(&block) : take(block, receipts->second);
    }
    read_together(unread);
    read_one_by_one(blocks);

    std::vector<Transaction> joined;
    for (auto& [number, block] : blocks) {
      for (Transaction& transaction : block.body.transactions) {
        if (!has_run_in(block, transaction)) continue;
        add_outcome(transaction);
        joined.push_back(std::move(transaction));
      }
    }
    return joined;
  }

 private:
  [[nodiscard]] Refused lacks(std::string_view what, BlockNumber block) const {
    return {block > node_.finalized ? RefusalKind::not_yet_known : RefusalKind::pruned,
            fmt::format("it does not have {} of block {}", what, block), block};
  }

  /// A proof costs no call here. So where the rules are known it runs at any level, and only a lie counts.
  template <class Proof>
  void prove(Verification needed_from, const Header& block, Proof proof) const {
    if (request_.level >= needed_from) return proof();
    try {
      if (node_.chain.is_standard_at(block.ref.number)) proof();
    } catch (const Refused& refused) {
      if (refused.refusal().kind == RefusalKind::wrong) throw;
    }
  }

  void take(const Header& block, const Receipts& receipts) {
    // At a lower level, those that a list lacks are asked for alone.
    if (request_.level == Verification::receipts || receipts.facts.size() >= block.transactions.size())
      prove(Verification::receipts, block, [&] { prove_outcomes(node_.chain, block, receipts); });
    for (const auto* list : {&receipts.of_other_blocks, &receipts.facts}) {
      for (const ReceiptFacts& facts : *list) facts_[{block.ref.number, facts.transaction}] = facts;
    }
    roots_[block.ref.number] = receipts.root;
  }

  void read_together(const std::vector<const Header*>& blocks) {
    if (!node_.abilities.receipts) return;
    try {
      read_receipts(
          node_, blocks, request_.blocks_per_request,
          [this](const Header& block, const Receipts& receipts) { take(block, receipts); },
          Detail::transactions);
    } catch (const Refused& refused) {
      const Refusal& refusal = refused.refusal();
      const bool has_other_way = refusal.kind != RefusalKind::wrong &&
                                 (refusal.kind == RefusalKind::method || refusal.level.has_value());
      if (request_.level == Verification::receipts || !has_other_way) throw;
    }
  }

  void read_one_by_one(const Headers& blocks) {
    std::vector<Place> places;
    std::vector<Call> calls;
    for (const auto& [number, block] : blocks) {
      for (const Transaction& transaction : block.body.transactions) {
        // Where a list leaves one out, it is asked for later, with more care.
        if (facts_.contains({number, transaction.hash}) || (roots_.contains(number) && may_list_idle(block)))
          continue;
        places.emplace_back(number, transaction.hash);
        calls.push_back(transaction_receipt_call(transaction.hash));
      }
    }
    const auto on_result = [&](size_t index, Json result) {
      const BlockNumber number = places[index].first;
      if (result.is_null() && !may_list_idle(blocks.at(number))) throw lacks("a receipt", number);
      if (!result.is_null()) facts_[places[index]] = parse_receipt_facts(result);
    };
    node_.send(calls, single_receipts_per_request, {on_result});
  }

  /// Whether a transaction of the block that has no receipt may never have run.
  [[nodiscard]] bool may_list_idle(const Header& block) const {
    // The receipts of a new block may be still to come.
    constexpr int64_t new_blocks = 16;
    const BlockNumber number = block.ref.number;
    if (have_logs_ || node_.chain.is_standard_at(number)) return false;
    if (number > node_.finalized && request_.head - number < new_blocks) return false;
    // Under a header that hashes as Ethereum's do, the root tells whether a receipt is missing.
    return !block.hash_matches || (roots_.contains(number) && roots_.at(number) == block.receipts_root);
  }

  /// False for one that the block lists, but that never ran or ran in another block.
  bool has_run_in(const Header& block, const Transaction& transaction) {
    // Behind a load balancer, the next node may have what this one lacked.
    constexpr int tries_for_receipt = 2;
    const Place place{block.ref.number, transaction.hash};
    for (int tries = 0; tries < tries_for_receipt && !facts_.contains(place); ++tries) {
      if (const auto found = find_receipt(node_, transaction.hash)) facts_[place] = *found;
    }
    if (const auto found = facts_.find(place); found != facts_.end()) {
      const ReceiptFacts& facts = found->second;
      return facts.block_number.value_or(place.first) == place.first ||
             node_.chain.is_standard_at(place.first) || !ran_in_other_block(node_, facts);
    }
    const auto other = facts_.lower_bound({place.first, Hash32{}});
    const bool has_others = other != facts_.end() && other->first.first == place.first;
    if ((!has_others && !ran_nothing(node_, block, roots_.contains(place.first))) ||
        has_logs(node_, block, transaction.hash))
      throw lacks("a receipt", place.first);
    log::info("block {} lists transaction {}, which has no receipt and is left out", place.first,
              to_hex(transaction.hash));
    return false;
  }

  void add_outcome(Transaction& transaction) const {
    const BlockNumber block = transaction.block_number;
    const ReceiptFacts& facts = facts_.at({block, transaction.hash});
    if (facts.block_hash != transaction.block_hash)
      throw node_.contradiction(block, fmt::format("it gave a receipt of another block for block {}", block));
    const bool senders_differ = node_.chain.is_standard_at(block) && facts.from && *facts.from != Address{} &&
                                facts.from != transaction.from;
    if (facts.transaction != transaction.hash || senders_differ) {
      throw node_.contradiction(block, fmt::format("in block {}, transaction {} and its receipt disagree",
                                                   block, transaction.index));
    }
    transaction.outcome = facts.outcome;
    // OP chains put a transaction's data-availability footprint there.
    if (transaction.type != blob_type) transaction.outcome.blob_gas_used.reset();
    // Receipts from before London do not repeat the price.
    if (!facts.outcome.effective_gas_price) transaction.outcome.effective_gas_price = transaction.gas_price;
  }

  using Place = std::pair<BlockNumber, Hash32>;

  const Node& node_;
  const FetchRequest& request_;
  bool have_logs_;
  std::map<Place, ReceiptFacts> facts_;
  std::map<BlockNumber, Hash32> roots_;  ///< Of the lists of receipts that were read.
};

Address created_address(const Address& creator, const Uint256& nonce) {
  Bytes encoded;
  RlpWriter rlp(encoded);
  const size_t list = rlp.begin_list();
  rlp.bytes(creator);
  rlp.big_integer(nonce);
  rlp.end_list(list);
  return address_at_end(keccak256(encoded));
}

/// Drops from the body the transactions that emitted none of `logs`, which are of that block.
void keep_emitters(const Node& node, Header& block, std::span<const Log> logs) {
  std::set<Hash32> emitters;
  for (const Log& log : logs) emitters.insert(log.transaction_hash);
  std::erase_if(block.body.transactions,
                [&](const Transaction& one) { return emitters.erase(one.hash) == 0; });

  // Polygon's state sync has logs but no transaction. So have system calls, on chains with rules of their
  // own.
  if (const std::optional<Hash32> state_sync = state_sync_transaction(node.chain, block.ref))
    emitters.erase(*state_sync);
  if (!emitters.empty() && node.chain.is_standard_at(block.ref.number)) {
    const BlockNumber number = block.ref.number;
    throw node.contradiction(number,
                             fmt::format("it gave a log of a transaction that block {} lacks", number));
  }
}

}  // namespace

std::vector<Transaction> all_transactions(const Node& node, const FetchRequest& request, Headers blocks,
                                          const ReceiptsByBlock& at_hand) {
  Joiner joiner(node, request, false);
  for (const auto& [number, block] : blocks) joiner.prove_block(block);
  return joiner.join(std::move(blocks), at_hand);
}

std::vector<Transaction> transactions_of_accounts(const Node& node, const FetchRequest& request,
                                                  Headers blocks) {
  const Filter& filter = request.filter;
  const auto is_of_others = [&](const Transaction& one) {
    const Address receiver = one.to ? *one.to : created_address(one.from, one.nonce.value_or(Uint256{}));
    return !filter.accounts.contains(one.from) && (filter.only_sent || !filter.accounts.contains(receiver));
  };
  Joiner joiner(node, request, false);
  for (auto& [number, block] : blocks) {
    joiner.prove_block(block);
    std::erase_if(block.body.transactions, is_of_others);
  }
  return joiner.join(std::move(blocks), {});
}

std::vector<Transaction> transactions_of(const Node& node, const FetchRequest& request,
                                         std::span<const Log> logs, const ReceiptsByBlock& at_hand) {
  RangeSet heights;
  for (const Log& log : logs) heights.add(BlockRange{log.key.block_number, log.key.block_number});
  Headers blocks = find_headers(node, heights, Detail::transactions);
  for (const Log& log : logs) header_of(node, blocks, log);

  Joiner joiner(node, request, true);
  for (auto& [number, block] : blocks) {
    joiner.prove_block(block);
    keep_emitters(node, block, logs_within(logs, {number, number}));
  }
  return joiner.join(std::move(blocks), at_hand);
}

}  // namespace ethidx::evm
