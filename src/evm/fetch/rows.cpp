#include "ethidx/evm/rows.hpp"

#include <utility>

#include "accounts/account_blocks.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/evm/trie.hpp"
#include "labels.hpp"
#include "log_indexes.hpp"
#include "log_search.hpp"
#include "missing_history.hpp"
#include "new_block.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "proof/quirks.hpp"
#include "receipts.hpp"
#include "rpc/calls.hpp"
#include "traces/block_traces.hpp"
#include "traces/tracers.hpp"
#include "transactions.hpp"

namespace ethidx::evm {
namespace {

// A load balancer is taken not to keep a node that lags by more than this.
constexpr int64_t deepest_lag_blocks = 10'000;

/// The blocks whose identity a fetch reports.
BlockRange listed_blocks(const FetchRequest& request) {
  return request.blocks.within(
      {request.level == Verification::checked ? request.finalized + 1 : 0, max_block});
}

Headers listed_headers(const Node& node, const FetchRequest& request, Detail detail) {
  return request.only.empty()
             ? read_headers(node, detail == Detail::logs ? listed_blocks(request) : request.blocks, detail)
             : find_headers(node, request.only, detail);
}

bool is_wanted(const FetchRequest& request, const Log& log) {
  return request.filter.matches(log.body) && (!request.also_matches || request.also_matches(log));
}

/// The blocks that may have logs for a filter, and those whose blooms rule that out.
struct Candidates {
  std::vector<const Header*> read;
  std::vector<const Header*> skipped;
};

/// Proves the headers. Where the chain's rules are not known, a block with a bloom is always read, to see
/// that blooms hold.
Candidates proved_candidates(const Node& node, const Headers& headers, const Filter& filter) {
  const BloomQuery query(filter);
  Candidates candidates;
  bool reads_a_bloom = false;
  for (const auto& [number, header] : headers) {
    prove_header(node.chain, header);
    const bool has_bloom = !is_empty(header.bloom);
    const bool is_sample = has_bloom && !reads_a_bloom && !node.chain.is_standard_at(number);
    const bool is_read = is_sample || !rules_out(node.chain, header, query);
    (is_read ? candidates.read : candidates.skipped).push_back(&header);
    reads_a_bloom |= is_read && has_bloom;
  }
  return candidates;
}

/// For the transactions task, the receipts of the blocks with a wanted log are left in `kept`.
std::vector<Log> logs_by_receipts(const Node& node, const FetchRequest& request, const Headers& headers,
                                  ReceiptsByBlock& kept) {
  const Detail detail = request.task == TaskCode::events ? Detail::logs : Detail::transactions;
  const Candidates candidates = proved_candidates(node, headers, request.filter);
  std::vector<Log> logs;
  std::vector<std::pair<const Header*, std::vector<Log>>> oddly_numbered;
  bool blooms_hold = true;
  const auto on_block = [&](const Header& header, Receipts receipts) {
    prove_by_receipts(node.chain, header, receipts);
    if (detail == Detail::transactions &&
        std::ranges::any_of(receipts.logs, [&](const Log& log) { return is_wanted(request, log); }))
      kept.emplace(header.ref.number, receipts);
    if (!request.filter.selects_all() && !node.chain.is_standard_at(header.ref.number))
      blooms_hold = blooms_hold && reproduce_bloom(node.chain, header, receipts.logs);
    if (counts_through_block(receipts.logs)) return move_into(logs, std::move(receipts.logs));
    oddly_numbered.emplace_back(&header, std::move(receipts.logs));
  };
  read_receipts(node, candidates.read, request.blocks_per_request, on_block, detail);
  if (!blooms_hold) read_receipts(node, candidates.skipped, request.blocks_per_request, on_block, detail);
  // This may take a call, which cannot be made while a reply is being read.
  for (auto& [header, own] : oddly_numbered) {
    renumber_receipt_logs(node, *header, own);
    move_into(logs, std::move(own));
  }
  tidy_reply(node, logs, request.blocks, {});
  return logs;
}

/// Tells a node that lacks the block's logs from one that gives false ones.
void prove_search_result(const Node& node, const Header& header, std::span<const Log> logs,
                         bool has_later_logs) {
  const BlockNumber block = header.ref.number;
  if (!logs.empty()) require_same_block(node, header, logs.front());
  if (logs.empty() && !is_empty(header.bloom)) {
    const std::optional<std::vector<Log>> alone = witness_logs(node, header);
    if (!has_later_logs && (!alone || !alone->empty())) {
      throw Refused(RefusalKind::not_yet_known, fmt::format("its search stopped before block {}", block),
                    block);
    }
  }
  prove_by_bloom(node.chain, header, logs);
}

std::vector<Log> logs_by_bloom(const Node& node, const FetchRequest& request, const Headers& headers) {
  const std::vector<const Header*> candidates = proved_candidates(node, headers, request.filter).read;
  LogSearch search{.blocks_per_request = request.blocks_per_request, .headers = &headers};
  for (const Header* header : candidates)
    search.blocks.add(BlockRange{header->ref.number, header->ref.number});
  if (request.filter.selects_all()) search.blocks = {search.blocks.span()};

  std::vector<Log> logs = search_logs(node, search);
  for (const auto& [number, header] : headers) {
    if (!search.blocks.contains(number)) continue;
    const bool has_later_logs = !logs.empty() && logs.back().key.block_number > number;
    prove_search_result(node, header, logs_within(logs, {number, number}), has_later_logs);
  }
  std::erase_if(logs, [&](const Log& log) { return !headers.contains(log.key.block_number); });
  return logs;
}

/// The blocks, with their bodies, in which the request may have rows, if no log selects them.
Headers blocks_with_calls(const Node& node, const FetchRequest& request, Fetched& fetched) {
  FetchRequest whole = request;
  Headers blocks;
  if (!request.filter.accounts.empty() && request.level == Verification::checked) {
    const AccountBlocks found = find_account_blocks(node, request);
    if (found.searched.to < request.blocks.to) fetched.cut_after = whole.blocks.to = found.searched.to;
    blocks = find_headers(node, found.heights, Detail::transactions);
    // This finds out why a block is absent.
    for (const BlockRange heights : found.heights.ranges()) {
      if (std::distance(blocks.lower_bound(heights.from), blocks.upper_bound(heights.to)) < heights.size())
        blocks.merge(read_headers(node, heights, Detail::transactions));
    }
  } else {
    blocks = listed_headers(node, request, Detail::transactions);
  }
  fetched.blocks = refs_of(blocks, listed_blocks(whole));
  return blocks;
}

bool selects_by_logs(const FetchRequest& request) {
  return request.filter.accounts.empty() && (!request.filter.selects_all() || request.also_matches);
}

std::vector<Log> checked_logs(const Node& node, const FetchRequest& request, Headers& headers) {
  LogSearch search{{request.blocks}, request.filter, request.blocks_per_request, &headers};
  const BlockNumber last = request.blocks.to;
  if (node.abilities.logs_by_hash && request.head - last < deepest_lag_blocks) {
    if (!headers.contains(last)) headers.merge(read_headers(node, {last, last}));
    if (headers.contains(last)) search.guard = headers[last].ref.hash;
  }
  std::vector<Log> logs = search_logs(node, search);

  const std::optional<Log> met = require_history(node, request.blocks, request.filter, logs, headers);

  if (logs.empty() && met && !node.habits.search_by_address_works) {
    const int64_t width =
        std::min(request.blocks_per_request, node.endpoint.limits().range.value_or(INT64_MAX));
    const BlockNumber from = std::max(request.blocks.from, met->key.block_number - width + 1);
    require_working_search(node, request.blocks.within({from, from + width - 1}), *met);
    node.habits.search_by_address_works = true;
  }
  return logs;
}

Fetched fetch_by_logs(const Node& node, const FetchRequest& request) {
  NewBlockReply reply = ask_for_new_block(node, request);
  Headers headers =
      reply.headers.empty() ? listed_headers(node, request, Detail::logs) : std::move(reply.headers);
  Fetched fetched{.blocks = refs_of(headers, listed_blocks(request))};
  ReceiptsByBlock receipts;
  std::vector<Log> logs;
  if (reply.logs) {
    logs = std::move(*reply.logs);
  } else if (request.level == Verification::receipts) {
    logs = logs_by_receipts(node, request, headers, receipts);
  } else if (request.level == Verification::bloom) {
    logs = logs_by_bloom(node, request, headers);
  } else {
    logs = checked_logs(node, request, headers);
  }
  if (request.level == Verification::checked && request.task == TaskCode::events)
    renumber_found_logs(node, logs, request.filter, headers);
  fetched.logs_read = static_cast<int64_t>(logs.size());
  std::erase_if(logs, [&](const Log& log) { return !is_wanted(request, log); });

  if (request.task != TaskCode::events) {
    for (const Log& log : logs_within(logs, listed_blocks(request))) header_of(node, headers, log);
    fetched.transactions = transactions_of(node, request, logs, receipts);
  } else {
    const int64_t headers_at_hand = std::ssize(headers);
    date_logs(node, logs, headers);
    // A transaction's index is its position in the header, which only other chains' logs may differ from.
    place_in_transactions(node, logs, headers,
                          request.joins_transactions && !node.chain.is_standard_at(request.blocks.from));
    fetched.headers_for_logs = std::ssize(headers) - headers_at_hand;
    fetched.logs = std::move(logs);
  }
  return fetched;
}

/// The hash of a header does not cover its list of transactions. The receipts root shows how many there are.
void prove_transaction_counts(const Node& node, const FetchRequest& request, const Headers& headers) {
  std::vector<const Header*> blocks;
  for (const auto& [number, header] : headers) blocks.push_back(&header);
  read_receipts(
      node, blocks, request.blocks_per_request, [&](const Header& header, const Receipts& receipts) {
        prove_by_receipts(node.chain, header, receipts);
        const std::optional<Hash32> state_sync = state_sync_transaction(node.chain, header.ref);
        const auto is_in_root = [&](const Hash32& transaction) { return transaction != state_sync; };
        if (std::ranges::count_if(header.transactions, is_in_root) !=
            std::ranges::count_if(receipts.transactions, is_in_root))
          fail_proof(lie_if(node.chain.is_standard_at(header.ref.number)), header, Verification::receipts,
                     "the receipts are not as many as the transactions");
      });
}

}  // namespace

Fetched fetch_logs(const Node& node, const FetchRequest& request) {
  return fetch_by_logs(node, request);
}

Fetched fetch_transactions(const Node& node, const FetchRequest& request) {
  Node proving = node;
  proving.recovers_senders = request.level == Verification::receipts;
  if (selects_by_logs(request)) return fetch_by_logs(proving, request);
  Fetched fetched;
  Headers blocks = blocks_with_calls(proving, request, fetched);
  fetched.transactions = request.filter.accounts.empty()
                             ? all_transactions(proving, request, std::move(blocks))
                             : transactions_of_accounts(proving, request, std::move(blocks));
  return fetched;
}

Fetched fetch_traces(const Node& node, const FetchRequest& request) {
  if (request.only_tries_tracers) {
    require_tracer(node, request.blocks.from);
    return {};
  }
  Node keeping = node;
  keeping.keeps_withdrawals = !selects_by_logs(request) && pays_withdrawals_in_coin(node.chain);
  Fetched fetched;
  if (!selects_by_logs(request)) {
    const Headers blocks = blocks_with_calls(keeping, request, fetched);
    add_traces(node, request, blocks, nullptr, fetched);
    return fetched;
  }
  fetched = fetch_by_logs(node, request);
  const std::vector<Transaction> chosen = std::exchange(fetched.transactions, {});
  RangeSet heights;
  for (const Transaction& one : chosen) heights.add(BlockRange{one.block_number, one.block_number});
  add_traces(node, request, find_headers(node, heights), &chosen, fetched);
  return fetched;
}

Fetched fetch_headers(const Node& node, const FetchRequest& request,
                      const std::function<Record(const HeaderFields&)>& to_record) {
  Node keeping = node;
  keeping.keeps_header_fields = true;
  const Headers headers =
      request.only.empty() ? read_headers(keeping, request.blocks) : find_headers(keeping, request.only);
  Fetched fetched{.blocks = refs_of(headers, listed_blocks(request))};
  for (const auto& [number, header] : headers) {
    const bool is_standard = node.chain.is_standard_at(number);
    // The proof costs no call, so where the rules are known it runs at any level.
    const bool can_be_proved = is_standard && !header.lacks_fields && !header.unknown_fields;
    if (!header.hash_matches && (request.level > Verification::checked || can_be_proved))
      prove_header(node.chain, header);
    if (is_standard && header.hash_matches && header.transactions.empty() &&
        header.transactions_root != ordered_trie_root({}))
      throw Refused(number > node.finalized ? RefusalKind::not_yet_known : RefusalKind::pruned,
                    fmt::format("it does not have the transactions of block {}", number), number);
    fetched.records.push_back(to_record({header.ref, header.transactions.size(), header.fields}));
  }
  if (request.level == Verification::receipts) prove_transaction_counts(node, request, headers);
  return fetched;
}

}  // namespace ethidx::evm
