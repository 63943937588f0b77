#include "receipts.hpp"

#include <fmt/core.h>

#include "calls.hpp"
#include "log_checks.hpp"
#include "proofs.hpp"
#include "replies.hpp"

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
  Receipts receipts = parse_receipts(result, state_sync, detail);
  const auto lists_state_sync = [&](const std::vector<Hash32>& hashes) {
    return !hashes.empty() && hashes.back() == state_sync;
  };
  if ((receipts.transactions.empty() && !header.transactions.empty()) ||
      (lists_state_sync(header.transactions) && !lists_state_sync(receipts.transactions))) {
    throw lacks_receipts(node, header);
  }
  // A new block may be only partly indexed, and a node that looks a hash up by its height may meet a reorg.
  const bool is_short = header.hash_matches && receipts.transactions.size() < header.transactions.size();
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
  if (node.abilities.receipts) {
    read_receipts(node, {&header}, 1, [&](const Header& /*block*/, Receipts receipts) {
      const bool is_short = receipts.transactions.size() < header.transactions.size();
      if (is_short && node.chain.is_standard_at(header.ref.number)) throw lacks_receipts(node, header);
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
  if (logs.empty() && !is_empty(header.bloom)) throw lacks_receipts(node, header);
  tidy_reply(node, logs, {header.ref.number, header.ref.number}, {});
  return logs;
}

}  // namespace ethidx::evm
