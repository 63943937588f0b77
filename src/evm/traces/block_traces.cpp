#include "block_traces.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"
#include "fetch/receipts.hpp"
#include "fetch/transactions.hpp"
#include "proof/proofs.hpp"
#include "trace_checks.hpp"
#include "trace_rows.hpp"
#include "tracers.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t most_held_bytes = 32 << 20;
constexpr int64_t transactions_per_request = 200;
constexpr int64_t most_blocks_per_request = 10;
/// With more to ask for one by one, the endpoint is failing.
constexpr size_t most_single_transactions = 32;

/// One block's part in a fetch.
struct TracedBlock {
  const Header* header = nullptr;
  const Receipts* receipts = nullptr;  ///< If the endpoint gives them together.
  std::map<Hash32, const Transaction*> untraced;
  std::map<int64_t, std::vector<Trace>> rows;  ///< By the index of their transaction.
  std::optional<Refusal> failure;              ///< The first that is not for lack of a method.
  std::optional<Tracer> pruned_for;
  bool has_reply = false;  ///< The endpoint has traced it, though perhaps not all of it.
};

/// Thrown to stop asking, once the first block is done and the rows fill their room.
struct Full : std::exception {};

class BlockTracer {
 public:
  BlockTracer(const Node& node, const FetchRequest& request, std::vector<TracedBlock> blocks)
      : node_(node), request_(request), blocks_(std::move(blocks)) {}

  /// Returns the first block that it has left for a later fetch, if there is one.
  std::optional<BlockNumber> run(std::vector<Trace>& traces) {
    try {
      trace_all();
    } catch (const Full&) {
      // The blocks that are done are handed on below.
    }
    for (TracedBlock& block : blocks_) {
      if (!block.untraced.empty()) {
        if (is_put_off(block)) return block.header->ref.number;
        throw Refused(refusal_for(block));
      }
      for (auto& [index, rows] : block.rows) std::ranges::move(rows, std::back_inserter(traces));
    }
    return std::nullopt;
  }

 private:
  void trace_all() {
    ask_each_tracer();
    // Behind a load balancer, one node's refusal need not be that of all.
    if (std::ranges::any_of(blocks_, [](auto& one) { return !one.untraced.empty() && !one.failure; })) {
      node_.habits.lacked_methods.clear();
      ask_each_tracer();
    }
    if (has_log_fault_ && !node_.habits.misplaces_trace_logs && is_known_to_misplace_logs(node_)) {
      node_.habits.misplaces_trace_logs = true;
      ask_each_tracer();
    }
    ask_one_by_one();
  }

  void ask_each_tracer() {
    for (const Tracer tracer : block_tracers) {
      std::vector<TracedBlock*> due;
      for (TracedBlock& block : blocks_) {
        // Its reply names no block, and the same tracer has nothing to add to its own.
        const bool is_useless = tracer == Tracer::by_number && (!is_final(block) || block.has_reply);
        if (!block.untraced.empty() && !is_put_off(block) && !is_useless) due.push_back(&block);
      }
      // Most endpoints have no tracer, and one call shows that.
      const size_t first = node_.habits.has_traced ? 0 : std::min<size_t>(1, due.size());
      ask(tracer, std::span(due).first(first));
      ask(tracer, std::span(due).subspan(first));
    }
  }

  void ask(Tracer tracer, std::span<TracedBlock* const> due) {
    std::vector<TracedBlock*> asked;
    std::vector<Call> calls;
    int64_t transactions = 1;
    for (TracedBlock* const block : due) {
      Call call = trace_call(tracer, node_.chain, block->header->ref);
      if (node_.habits.lacked_methods.contains(call.asked.method)) continue;
      asked.push_back(block);
      calls.push_back(std::move(call));
      transactions += std::ssize(block->header->transactions);
    }
    const auto on_result = [&](size_t index, Json reply) {
      node_.habits.has_traced = true;
      take_reply(*asked[index], tracer, reply);
    };
    const auto on_refusal = [&](size_t index, const Refusal& refusal) {
      if (lacks_method(refusal)) {
        node_.habits.lacked_methods.insert(calls[index].asked.method);
        return OnRefusal::send_no_more;
      }
      if (refusal.kind == RefusalKind::pruned) asked[index]->pruned_for = tracer;
      note_failure(*asked[index], refusal);
      return OnRefusal::go_on;
    };
    const int64_t per_request = std::clamp<int64_t>(
        transactions_per_request * std::ssize(calls) / transactions, 1, most_blocks_per_request);
    node_.send(calls, per_request, {on_result, on_refusal});
  }

  /// For what a block's reply left out, or its tracer had no time for. Such a reply names no block either.
  void ask_one_by_one() {
    std::vector<std::pair<TracedBlock*, const Transaction*>> asked;
    std::vector<Call> calls;
    for (TracedBlock& block : blocks_) {
      if (!block.has_reply || !is_final(block)) continue;
      for (const auto& [hash, transaction] : block.untraced) {
        asked.emplace_back(&block, transaction);
        calls.push_back(trace_call(hash));
      }
    }
    if (calls.size() > most_single_transactions) return;
    const auto on_result = [&](size_t index, Json reply) {
      if (!reply.is_object()) return;
      CallTree tree = parse_call_tree(reply);
      const bool has_logs = !tree.logs.empty();
      take_tree(*asked[index].first, *asked[index].second, std::move(tree), has_logs);
    };
    const auto on_refusal = [](size_t /*index*/, const Refusal& refusal) {
      if (is_about_endpoint(refusal)) throw Refused(refusal);
      return OnRefusal::send_no_more;
    };
    node_.send(calls, 1, {on_result, on_refusal});
  }

  [[nodiscard]] bool is_full() const { return held_bytes_ > most_held_bytes; }
  /// The first block is traced whatever its size, or no fetch would get past it.
  [[nodiscard]] bool is_put_off(const TracedBlock& block) const {
    return is_full() && &block != &blocks_.front();
  }

  [[nodiscard]] bool is_final(const TracedBlock& block) const {
    return block.header->ref.number <= node_.finalized;
  }

  static void note_failure(TracedBlock& block, const Refusal& refusal) {
    if (is_about_endpoint(refusal)) throw Refused(refusal);
    if (!block.failure) block.failure = refusal;
  }

  void take_reply(TracedBlock& block, Tracer tracer, Json reply) {
    if (is_put_off(block)) return;
    const Header& header = *block.header;
    std::vector<CallTree> trees;
    try {
      trees = parse_block_traces(node_, tracer, header.ref, reply);
    } catch (const Refused& refused) {
      return note_failure(block, refused.refusal());
    }
    block.has_reply = true;
    // Besu gives no logs, which shows only in a block that should have some.
    const bool has_logs = std::ranges::any_of(trees, [](const CallTree& tree) { return !tree.logs.empty(); });
    // Polygon's state sync comes last, and may be in either list without the other.
    const auto surplus = std::ssize(trees) - std::ssize(header.transactions);
    const bool is_in_step = surplus == 0 || (std::abs(surplus) == 1 && has_state_sync(node_.chain));
    for (size_t i = 0; i < trees.size(); ++i) {
      if (!trees[i].transaction && is_in_step && i < header.transactions.size())
        trees[i].transaction = header.transactions[i];
      const auto wanted = block.untraced.find(trees[i].transaction.value_or(Hash32{}));
      if (wanted != block.untraced.end()) take_tree(block, *wanted->second, std::move(trees[i]), has_logs);
    }
    if (!block.untraced.empty())
      note_failure(block, fault_of(*block.untraced.begin()->second, "it is left out"));
    if (is_full() && blocks_.front().untraced.empty()) throw Full();
  }

  void take_tree(TracedBlock& block, const Transaction& transaction, CallTree tree, bool has_logs) {
    const bool is_standard = node_.chain.is_standard_at(transaction.block_number);
    TraceEvidence evidence{transaction, std::nullopt, is_standard || block.header->hash_matches};
    if (has_logs && block.receipts != nullptr && !node_.habits.misplaces_trace_logs)
      evidence.logs = logs_of(*block.receipts, transaction);
    if (const std::optional<TraceFault> fault = fault_in_trace(tree, evidence)) {
      has_log_fault_ |= fault->is_about_logs;
      Refusal refusal = fault_of(transaction, fault->what);
      if (fault->is_lie && is_standard)
        refusal.kind = node_.contradiction(transaction.block_number, "").refusal().kind;
      return note_failure(block, refusal);
    }
    std::vector<Trace>& rows = block.rows[transaction.index] = rows_of(std::move(tree), transaction);
    const SharedSet<Address>& accounts = request_.filter.accounts;
    std::erase_if(rows, [&](const Trace& row) {
      return !accounts.empty() && !accounts.contains(row.from) && !(row.to && accounts.contains(*row.to));
    });
    for (const Trace& row : rows)
      held_bytes_ += sizeof row + row.input.size() + row.output.size() + row.path.size() * sizeof(int32_t);
    block.untraced.erase(transaction.hash);
  }

  static std::span<const Log> logs_of(const Receipts& receipts, const Transaction& transaction) {
    const auto is_own = [&](const Log& log) { return log.transaction_hash == transaction.hash; };
    const auto first = std::ranges::find_if(receipts.logs, is_own);
    return {first, std::find_if_not(first, receipts.logs.end(), is_own)};
  }

  static Refusal fault_of(const Transaction& transaction, std::string_view what) {
    return {.message = fmt::format("in the traces of block {}, transaction {}: {}", transaction.block_number,
                                   to_hex(transaction.hash), what),
            .block = transaction.block_number};
  }

  [[nodiscard]] Refusal refusal_for(const TracedBlock& block) const {
    const BlockNumber number = block.header->ref.number;
    if (block.pruned_for && !block.has_reply && is_final(block))
      return lack_of_state(node_, *block.pruned_for, number, request_.head);
    if (block.failure) {
      // Other kinds would have the endpoint examined again, for what it does well.
      const bool is_special =
          block.failure->kind == RefusalKind::not_yet_known || block.failure->kind == RefusalKind::timeout;
      return {is_special ? block.failure->kind : RefusalKind::passing,
              block.failure->message,
              {},
              block.failure->wait,
              number};
    }
    return lack_of_tracers();
  }

  const Node& node_;
  const FetchRequest& request_;
  std::vector<TracedBlock> blocks_;
  size_t held_bytes_ = 0;
  bool has_log_fault_ = false;
};

/// Without them a tracer's logs go unchecked, and each receipt is asked for alone.
ReceiptsByBlock receipts_if_served(const Node& node, const FetchRequest& request, const Headers& blocks) {
  constexpr int64_t most_receipt_lists = 8;
  std::vector<const Header*> with_transactions;
  for (const auto& [number, block] : blocks) {
    if (node.abilities.receipts && !block.transactions.empty()) with_transactions.push_back(&block);
  }
  ReceiptsByBlock receipts;
  try {
    read_receipts(
        node, with_transactions, std::clamp<int64_t>(request.blocks.size() / 4, 1, most_receipt_lists),
        [&](const Header& block, Receipts own) { receipts.emplace(block.ref.number, std::move(own)); },
        Detail::transactions);
  } catch (const Refused& refused) {
    const Refusal& refusal = refused.refusal();
    if (refusal.kind == RefusalKind::wrong || (refusal.kind != RefusalKind::method && !refusal.level)) throw;
  }
  return receipts;
}

void add_withdrawals(const Node& node, const Filter& filter, const Header& block, Fetched& fetched) {
  for (const Withdrawal& one : proved_withdrawals(node.chain, block)) {
    if (filter.accounts.empty() || filter.accounts.contains(one.to)) fetched.withdrawals.push_back(one);
  }
}

}  // namespace

void add_traces(const Node& node, const FetchRequest& request, const Headers& blocks,
                const std::vector<Transaction>* chosen, Fetched& fetched) {
  const ReceiptsByBlock receipts = receipts_if_served(node, request, blocks);
  const std::vector<Transaction> all =
      chosen == nullptr ? all_transactions(node, request, blocks, receipts) : std::vector<Transaction>();
  std::vector<TracedBlock> traced;
  for (const Transaction& transaction : chosen == nullptr ? all : *chosen) {
    const BlockNumber number = transaction.block_number;
    const auto block = blocks.find(number);
    if (block == blocks.end() || block->second.ref.hash != transaction.block_hash)
      throw Refused(RefusalKind::not_yet_known, fmt::format("block {} has been replaced", number), number);
    // Only some nodes trace Polygon's state sync, and no node traces the first block.
    if (number == 0 || transaction.hash == state_sync_transaction(node.chain, block->second.ref) ||
        (transaction.type == polygon_state_sync_type && has_state_sync(node.chain)))
      continue;
    if (traced.empty() || traced.back().header != &block->second)
      traced.push_back({&block->second, receipts.contains(number) ? &receipts.at(number) : nullptr});
    traced.back().untraced.emplace(transaction.hash, &transaction);
  }
  if (const auto left = BlockTracer(node, request, std::move(traced)).run(fetched.traces)) {
    fetched.cut_after = *left - 1;
    std::erase_if(fetched.blocks, [&](const BlockRef& block) { return block.number >= *left; });
  }
  if (chosen != nullptr || !pays_withdrawals_in_coin(node.chain)) return;
  for (const auto& [number, block] : blocks) {
    if (number <= fetched.cut_after.value_or(max_block))
      add_withdrawals(node, request.filter, block, fetched);
  }
}

}  // namespace ethidx::evm
