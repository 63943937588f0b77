#include "ethidx/evm/source.hpp"

#include <fmt/core.h>

#include "ethidx/base/hex.hpp"
#include "examine.hpp"
#include "fetch/labels.hpp"
#include "fetch/log_indexes.hpp"
#include "fetch/log_search.hpp"
#include "fetch/missing_history.hpp"
#include "fetch/new_block.hpp"
#include "fetch/receipts.hpp"
#include "fetch/transactions.hpp"
#include "measure.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "rpc/calls.hpp"
#include "rpc/new_heads.hpp"

namespace ethidx::evm {
namespace {

// A load balancer is taken not to keep a node that lags by more than this.
constexpr int64_t deepest_lag_blocks = 10'000;

Position read_position(const Node& node) {
  enum Question : size_t { chain_id, head, finalized };
  Position position;
  const auto on_result = [&](size_t question, Json result) {
    if (question == chain_id) position.chain_id = parse_number(result);
    if (question == head) position.head = parse_number(result);
    if (question == finalized && result.is_object()) position.finalized = parse_header(result).ref.number;
  };
  const auto on_refusal = [](size_t question, const Refusal& refusal) {
    // Nodes that lack the tag say so in every kind of words.
    if (question != finalized) throw Refused(refusal);
    return OnRefusal::go_on;
  };
  node.send({chain_id_call(), head_call(), header_call("finalized")}, 1, {on_result, on_refusal});
  if (position.head > max_block)
    throw Refused(RefusalKind::wrong, fmt::format("it gives {} as its head", position.head));
  return position;
}

std::vector<BlockRef> refs_of(const Headers& headers, BlockRange heights) {
  std::vector<BlockRef> refs;
  for (const auto& [number, header] : headers) {
    if (heights.contains(number)) refs.push_back(header.ref);
  }
  return refs;
}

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
  const Detail detail = request.task == TaskCode::transactions ? Detail::transactions : Detail::logs;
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

Fetched fetch_all_transactions(const Node& node, const FetchRequest& request) {
  Headers blocks = listed_headers(node, request, Detail::transactions);
  Fetched fetched{.blocks = refs_of(blocks, listed_blocks(request))};
  fetched.transactions = all_transactions(node, request, std::move(blocks));
  return fetched;
}

class Source final : public ChainSource {
 public:
  explicit Source(Chain chain) : chain_(std::move(chain)) {}

  ChainId chain_id(EndpointAccess& endpoint) override {
    return node(endpoint).ask(chain_id_call(), parse_number);
  }

  Position position(EndpointAccess& endpoint) override { return read_position(node(endpoint)); }

  Examination examine(EndpointAccess& endpoint, BlockRange blocks) override {
    return evm::examine(node(endpoint), blocks);
  }

  void measure_limits(EndpointAccess& endpoint, BlockRange blocks) override {
    evm::measure_limits(node(endpoint), blocks);
  }

  std::vector<BlockRef> blocks(EndpointAccess& endpoint, BlockRange heights) override {
    return refs_of(read_headers(node(endpoint), heights), heights);
  }

  std::optional<BlockRef> tagged_block(EndpointAccess& endpoint, BlockTag tag) override {
    constexpr std::array<std::string_view, 3> names{"latest", "safe", "finalized"};
    std::optional<BlockRef> block;
    const auto on_result = [&](size_t /*index*/, Json result) {
      if (result.is_object()) block = parse_header(result).ref;
    };
    const auto on_refusal = [tag](size_t /*index*/, const Refusal& refusal) {
      if (tag == BlockTag::latest) throw Refused(refusal);
      return OnRefusal::go_on;
    };
    node(endpoint).send({header_call(names.at(static_cast<size_t>(tag)))}, 1, {on_result, on_refusal});
    return block;
  }

  std::set<Address> contracts_among(EndpointAccess& endpoint, const std::set<Address>& addresses,
                                    BlockNumber block) override {
    const std::vector asked(addresses.begin(), addresses.end());
    std::vector<Call> calls;
    calls.reserve(asked.size());
    for (const Address& address : asked)
      calls.push_back({{"eth_getCode"}, fmt::format(R"(["{}","{:#x}"])", to_hex(address), block)});
    std::set<Address> contracts;
    const auto on_result = [&](size_t index, Json code) {
      if (!code.is_string()) throw Refused(RefusalKind::pruned, "it has no state for that block");
      if (code.get_string().value().size() > 2) contracts.insert(asked[index]);
    };
    node(endpoint).send(calls, 1, {on_result});
    return contracts;
  }

  void watch_heads(const EndpointConfig& endpoint, Duration most_silence,
                   const std::function<void(BlockNumber)>& on_head, const std::stop_token& stop) override {
    evm::watch_heads(chain_, endpoint, most_silence, on_head, stop);
  }

  Fetched fetch(EndpointAccess& endpoint, const FetchRequest& request) override {
    const Node asked{chain_, client_, endpoint, habits_of(endpoint), endpoint.abilities(), request.finalized};
    const size_t bytes_before = client_.reply_bytes();
    const bool wants_all_transactions =
        request.task == TaskCode::transactions && request.filter.selects_all() && !request.also_matches;
    Fetched fetched =
        wants_all_transactions ? fetch_all_transactions(asked, request) : fetch_by_logs(asked, request);
    fetched.reply_bytes = client_.reply_bytes() - bytes_before;
    return fetched;
  }

 private:
  Habits& habits_of(const EndpointAccess& endpoint) { return habits_[endpoint.config().url]; }
  Node node(EndpointAccess& endpoint) { return {chain_, client_, endpoint, habits_of(endpoint)}; }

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

    if (request.task == TaskCode::transactions) {
      for (const Log& log : logs_within(logs, listed_blocks(request))) header_of(node, headers, log);
      fetched.transactions = transactions_of(node, request, logs, receipts);
    } else {
      date_logs(node, logs, headers);
      // A transaction's index is its position in the header, which only other chains' logs may differ from.
      place_in_transactions(node, logs, headers,
                            request.joins_transactions && !chain_.is_standard_at(request.blocks.from));
      fetched.logs = std::move(logs);
    }
    return fetched;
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
    const std::string& url = node.endpoint.config().url;
    if (logs.empty() && met && !searches_shown_to_work_.contains(url)) {
      const int64_t width =
          std::min(request.blocks_per_request, node.endpoint.limits().range.value_or(INT64_MAX));
      const BlockNumber from = std::max(request.blocks.from, met->key.block_number - width + 1);
      require_working_search(node, request.blocks.within({from, from + width - 1}), *met);
      searches_shown_to_work_.insert(url);
    }
    return logs;
  }

  Chain chain_;
  RpcClient client_;
  std::set<std::string> searches_shown_to_work_;
  std::map<std::string, Habits> habits_;
};

}  // namespace

std::unique_ptr<ChainSource> make_source(const Chain& chain) {
  return std::make_unique<Source>(chain);
}

}  // namespace ethidx::evm
