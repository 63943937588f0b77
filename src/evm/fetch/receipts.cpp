#include "receipts.hpp"

#include <fmt/core.h>

#include "ethidx/evm/trie.hpp"
#include "labels.hpp"
#include "log_indexes.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/quirks.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

constexpr int64_t most_per_request = 50;

Refused lacks_receipts(const Node& node, const Header& header) {
  const BlockNumber block = header.ref.number;
  Refusal refusal{RefusalKind::not_yet_known,
                  fmt::format("it does not have the receipts of block {}", block)};
  refusal.block = block;
  if (block <= node.finalized) {
    refusal.kind = RefusalKind::pruned;
    refusal.level = Verification::receipts;
  }
  return Refused(std::move(refusal));
}

Receipts receipts_in(Json result, const Node& node, const Header& header, Detail detail) {
  if (result.is_null()) throw lacks_receipts(node, header);
  const std::optional<Hash32> state_sync = state_sync_transaction(node.chain, header.ref);
  // Some chains list a transaction again in a later block, with the receipt of the block that ran it.
  const bool is_standard = node.chain.is_standard_at(header.ref.number);
  Receipts receipts = parse_receipts(result, state_sync, detail,
                                     is_standard ? std::nullopt : std::optional(header.ref.number));
  const auto covered =
      std::span(receipts.logs).first(without_state_sync(node.chain, header, receipts.logs).size());
  if (is_standard && counts_in_each_transaction(covered)) count_through_block(covered);

  // The join with the transactions finds out why a receipt is missing.
  const bool may_be_empty = detail == Detail::transactions && !is_standard &&
                            (!header.hash_matches || !receipts.of_other_blocks.empty());
  const auto lists_state_sync = [&](const std::vector<Hash32>& hashes) {
    return !hashes.empty() && hashes.back() == state_sync;
  };
  if ((receipts.transactions.empty() && !header.transactions.empty() && !may_be_empty) ||
      (lists_state_sync(header.transactions) && !lists_state_sync(receipts.transactions))) {
    throw lacks_receipts(node, header);
  }
  // A new block may be only partly indexed, and a node that looks a hash up by its height may meet a reorg.
  const bool is_short =
      header.hash_matches && receipts.root != header.receipts_root &&
      receipts.transactions.size() + receipts.of_other_blocks.size() < header.transactions.size();
  if (header.ref.number > node.finalized &&
      (is_short || receipts.block_hash.value_or(header.ref.hash) != header.ref.hash))
    throw lacks_receipts(node, header);
  return receipts;
}

/// The endpoint may still serve the logs of a block whose receipts it refuses.
Refusal for_receipts_only(Refusal refusal, const Header& header) {
  using enum RefusalKind;
  if (refusal.kind == pruned || refusal.kind == size || refusal.kind == results) {
    refusal.block = header.ref.number;
    refusal.level = Verification::receipts;
  }
  return refusal;
}

}  // namespace

void read_receipts(const Node& node, const std::vector<const Header*>& blocks, int64_t per_request,
                   const std::function<void(const Header&, Receipts)>& on_block, Detail detail) {
  std::vector<Call> calls;
  calls.reserve(blocks.size());
  for (const Header* header : blocks) calls.push_back(receipts_call(header->ref.hash));
  node.send(calls, std::min(per_request, most_per_request),
            {[&](size_t index, Json result) {
               on_block(*blocks[index], receipts_in(result, node, *blocks[index], detail));
             },
             [&](size_t index, const Refusal& refusal) -> OnRefusal {
               throw Refused(for_receipts_only(refusal, *blocks[index]));
             }});
}

std::vector<Log> logs_from_receipts(const Node& node, const Header& header) {
  std::vector<Log> logs;
  const bool is_unreliable = has_unreliable_bloom(node.chain, header);
  // Whether these are known to be all the receipts, whatever the bloom says. A node that has pruned a block's
  // body may list no transactions under a root that has some.
  const bool has_body = !header.transactions.empty() || header.transactions_root == Hash32{} ||
                        header.transactions_root == ordered_trie_root({});
  bool is_whole = is_unreliable || (!header.hash_matches && has_body);
  if (node.abilities.receipts) {
    read_receipts(node, {&header}, 1, [&](const Header& /*block*/, Receipts receipts) {
      const bool is_short = receipts.transactions.size() < header.transactions.size();
      if (is_short && node.chain.is_standard_at(header.ref.number)) throw lacks_receipts(node, header);
      is_whole = (is_whole && !is_short) || receipts.root == header.receipts_root;
      logs = std::move(receipts.logs);
    });
  } else {
    std::vector<Call> calls;
    std::ranges::transform(header.transactions, std::back_inserter(calls), transaction_receipt_call);
    node.send(calls, most_per_request, {[&](size_t /*index*/, Json result) {
                std::optional<std::vector<Log>> more = parse_receipt_logs(result);
                if (!more) throw lacks_receipts(node, header);
                move_into(logs, std::move(*more));
              }});
  }
  const bool is_standard = node.chain.is_standard_at(header.ref.number);
  if (!is_standard)
    std::erase_if(logs, [&](const Log& log) { return log.key.block_number != header.ref.number; });
  if (logs.empty() && !is_empty(header.bloom) && (is_standard || !is_whole))
    throw lacks_receipts(node, header);
  renumber_receipt_logs(node, header, logs);
  tidy_reply(node, logs, {header.ref.number, header.ref.number}, {});
  return logs;
}

}  // namespace ethidx::evm
