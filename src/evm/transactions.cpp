#include "transactions.hpp"

#include <fmt/core.h>

#include "calls.hpp"
#include "ethidx/evm/trie.hpp"
#include "log_checks.hpp"
#include "proofs.hpp"
#include "receipts.hpp"
#include "replies.hpp"
#include "transaction_proofs.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t single_receipts_per_request = 50;

/// Proves blocks, and joins the transactions that are left in their bodies with their receipts.
class Joiner {
 public:
  Joiner(const Node& node, const FetchRequest& request) : node_(node), request_(request) {}

  void prove_block(const Header& block) const {
    if (block.transactions.empty() && block.hash_matches && block.transactions_root != ordered_trie_root({}))
      throw lacks("the transactions", block.ref.number);
    prove(Verification::bloom, block, [&] { prove_header(node_.chain, block); });
    prove(Verification::bloom, block, [&] { prove_body(node_.chain, block); });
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
    for (const ReceiptFacts& facts : receipts.facts) facts_[{block.ref.number, facts.transaction}] = facts;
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
        if (facts_.contains({number, transaction.hash})) continue;
        places.emplace_back(number, transaction.hash);
        calls.push_back(transaction_receipt_call(transaction.hash));
      }
    }
    const auto on_result = [&](size_t index, Json result) {
      if (result.is_null()) throw lacks("a receipt", places[index].first);
      facts_[places[index]] = parse_receipt_facts(result);
    };
    node_.send(calls, single_receipts_per_request, {on_result});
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
    // Receipts from before London do not repeat the price.
    if (!facts.outcome.effective_gas_price) transaction.outcome.effective_gas_price = transaction.gas_price;
  }

  using Place = std::pair<BlockNumber, Hash32>;

  const Node& node_;
  const FetchRequest& request_;
  std::map<Place, ReceiptFacts> facts_;
};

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

std::vector<Transaction> all_transactions(const Node& node, const FetchRequest& request, Headers blocks) {
  Joiner joiner(node, request);
  for (const auto& [number, block] : blocks) joiner.prove_block(block);
  return joiner.join(std::move(blocks), {});
}

std::vector<Transaction> transactions_of(const Node& node, const FetchRequest& request,
                                         std::span<const Log> logs, const ReceiptsByBlock& at_hand) {
  RangeSet heights;
  for (const Log& log : logs) heights.add(BlockRange{log.key.block_number, log.key.block_number});
  Headers blocks = find_headers(node, heights, Detail::transactions);
  for (const Log& log : logs) header_of(node, blocks, log);

  Joiner joiner(node, request);
  for (auto& [number, block] : blocks) {
    joiner.prove_block(block);
    keep_emitters(node, block, logs_within(logs, {number, number}));
  }
  return joiner.join(std::move(blocks), at_hand);
}

}  // namespace ethidx::evm
