#include "trace_filter.hpp"

#include <fmt/core.h>

#include <utility>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"
#include "fetch/crowded_block.hpp"
#include "fetch/headers.hpp"
#include "parse/fields.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t most_searches = 256;
constexpr int64_t few_witness_samples = 4;
constexpr int64_t many_witness_samples = 64;

/// Clients differ in whether the two lists of one call are alternatives, so each call has one.
struct TraceSearch {
  BlockRange blocks;
  std::string_view side;
  const std::string* accounts = nullptr;  ///< As the items of a JSON array.

  [[nodiscard]] Call call() const {
    return {{.method = "trace_filter", .blocks = blocks.size()},
            fmt::format(R"([{{"fromBlock":"{}","toBlock":"{}","{}":[{}]}}])", to_quantity(blocks.from),
                        to_quantity(blocks.to), side, *accounts)};
  }
};

std::vector<std::string> account_lists(const SharedSet<Address>& accounts) {
  std::vector<std::string> lists;
  int64_t count = 0;
  for (const Address& account : accounts) {
    count++ % usual_filter_size == 0 ? void(lists.emplace_back()) : lists.back().push_back(',');
    lists.back() += fmt::format(R"("{}")", to_hex(account));
  }
  return lists;
}

Refused lack_of_filter(RefusalKind kind, std::string message) {
  return Refused({.kind = kind, .message = std::move(message), .lacked = Service::trace_filter});
}

class TraceSearcher {
 public:
  TraceSearcher(const Node& node, const SharedSet<Address>& accounts)
      : node_(node), accounts_(accounts), lists_(account_lists(accounts)) {}

  FilteredTraces run(BlockRange blocks) {
    found_.searched = blocks;
    for (const std::string& list : lists_) {
      for (const std::string_view side : {"fromAddress", "toAddress"})
        pending_.push_back({blocks, side, &list});
    }
    while (!pending_.empty()) ask(narrowed(std::exchange(pending_, {})));
    for (BlocksByAccount* const found : {&found_.blocks, &found_.with_roots}) {
      for (auto& [account, heights] : *found) heights = heights.within({found_.searched});
    }
    return std::move(found_);
  }

 private:
  std::vector<TraceSearch> narrowed(const std::vector<TraceSearch>& searches) {
    const int64_t width = std::min(node_.habits.trace_filter_limit, node_.habits.trace_filter_width);
    const auto pieces = std::max<int64_t>(1, static_cast<int64_t>(most_searches / (2 * lists_.size())));
    if (found_.searched.size() / pieces > width) found_.searched = found_.searched.first(pieces * width);
    std::vector<TraceSearch> narrow;
    for (const TraceSearch& search : searches) {
      for (BlockRange rest = search.blocks.within(found_.searched); !rest.empty(); rest.from += width)
        narrow.push_back({rest.first(width), search.side, search.accounts});
    }
    return narrow;
  }

  void ask(const std::vector<TraceSearch>& searches) {
    std::vector<Call> calls;
    std::ranges::transform(searches, std::back_inserter(calls), &TraceSearch::call);
    std::vector<bool> settled(searches.size());
    const auto on_result = [&](size_t index, Json reply) {
      settled[index] = true;
      take(searches[index], reply);
    };
    const auto on_refusal = [&](size_t index, const Refusal& refusal) {
      narrow_after(searches[index].blocks, refusal);
      return OnRefusal::send_no_more;
    };
    node_.send(calls, 1, {on_result, on_refusal});
    for (size_t index = 0; index < searches.size(); ++index) {
      if (!settled[index]) pending_.push_back(searches[index]);
    }
  }

  void narrow_after(BlockRange asked, const Refusal& refusal) const {
    using enum RefusalKind;
    if (lacks_method(refusal) || refusal.kind == pruned) throw lack_of_filter(refusal.kind, refusal.message);
    const bool may_be_too_much =
        refusal.kind == range || refusal.kind == size || refusal.kind == passing || refusal.kind == timeout;
    if (!may_be_too_much) throw Refused(refusal);
    int64_t& width =
        refusal.kind == range ? node_.habits.trace_filter_limit : node_.habits.trace_filter_width;
    if (asked.size() == 1) {
      width = max_block;
      throw lack_of_filter(refusal.kind, refusal.message);
    }
    const int64_t stated = refusal.kind == range ? refusal.limit.value_or(0) : 0;
    width = std::min(width, std::clamp<int64_t>(stated > 0 ? stated : asked.size() / 2, 1, asked.size() - 1));
  }

  void take(const TraceSearch& search, Json reply) {
    // Null may mean that there are no traces, or that the node does not have these blocks.
    if (reply.is_null()) throw lack_of_filter(RefusalKind::pruned, "trace_filter answers null");
    const auto entries = expect<simdjson::dom::array>(reply, "the reply to trace_filter");
    // A round count may be a cap that the endpoint does not admit to.
    if (is_round(static_cast<int64_t>(entries.size())) && search.blocks.size() > 1) {
      const BlockRange first = search.blocks.first(search.blocks.size() / 2);
      pending_.push_back({first, search.side, search.accounts});
      pending_.push_back({{first.to + 1, search.blocks.to}, search.side, search.accounts});
      return;
    }
    for (const Json entry : entries) {
      const BlockNumber block = expect_quantity(entry["blockNumber"], "a trace's blockNumber");
      simdjson::dom::array path;
      const bool is_inner = entry["traceAddress"].get(path) == simdjson::SUCCESS && path.size() > 0;
      if (!search.blocks.contains(block)) continue;
      note_accounts(entry, block, found_.blocks);
      if (!is_inner) note_accounts(entry, block, found_.with_roots);
    }
  }

  void note_accounts(Json entry, BlockNumber block, BlocksByAccount& found) const {
    for (const char* const pointer :
         {"/action/from", "/action/to", "/action/address", "/action/refundAddress", "/result/address"}) {
      Json json;
      const auto account =
          entry.at_pointer(pointer).get(json) == simdjson::SUCCESS ? address_in(json) : std::nullopt;
      if (account && accounts_.contains(*account)) found[*account].add(BlockRange{block, block});
    }
  }

  const Node& node_;
  const SharedSet<Address>& accounts_;
  std::vector<std::string> lists_;
  std::vector<TraceSearch> pending_;
  FilteredTraces found_;
};

/// A chain's own transactions may have no trace. They have no price either.
bool must_have_trace(const Transaction& transaction) {
  return transaction.gas_price.value_or(Uint256{}) != Uint256{};
}

/// It has been shown to leave rows out, so it is not trusted again in this run.
Refused false_filter(BlockNumber block) {
  constexpr auto any_run = 24h * 3650;
  return Refused({.kind = RefusalKind::pruned,
                  .message = fmt::format("trace_filter misses a transaction of block {}", block),
                  .wait = any_run,
                  .lacked = Service::trace_filter});
}

/// Returns whether one of the blocks has a transaction to try it on.
bool finds_witness(const Node& node, const RangeSet& heights) {
  for (const auto& [number, block] : find_headers(node, heights, Detail::transactions)) {
    const auto witness = std::ranges::find_if(block.body.transactions, must_have_trace);
    if (witness == block.body.transactions.end()) continue;
    if (TraceSearcher(node, {witness->from}).run({number, number}).blocks.empty()) throw false_filter(number);
    node.habits.filters_traces_from = std::min(node.habits.filters_traces_from, number);
    return true;
  }
  return false;
}

/// A node answers with an empty list for blocks whose traces it has not kept. So it must find a transaction
/// that is known to be there, unless it has found one in an earlier block. A quiet chain takes more looking.
void require_working_filter(const Node& node, const FilteredTraces& found) {
  BlockNumber& works_from = node.habits.filters_traces_from;
  for (const auto& [account, heights] : found.blocks) {
    if (!heights.empty()) works_from = std::min(works_from, heights.span().from);
  }
  const BlockRange doubted = found.searched.within({0, works_from - 1});
  if (doubted.empty() || finds_witness(node, {doubted.first(1)})) return;
  const bool looks_far = works_from == max_block && node.habits.witness_blocks_read < many_witness_samples;
  const int64_t samples = looks_far ? many_witness_samples : few_witness_samples;
  RangeSet heights;
  for (int64_t sample = 1; sample <= samples; ++sample) {
    const BlockNumber height = doubted.from + (doubted.size() - 1) * sample / samples;
    heights.add(BlockRange{height, height});
  }
  node.habits.witness_blocks_read += heights.block_count();
  finds_witness(node, heights);
}

}  // namespace

FilteredTraces filter_traces(const Node& node, const SharedSet<Address>& accounts, BlockRange blocks) {
  int64_t& width = node.habits.trace_filter_width;
  const int64_t width_before = width;
  FilteredTraces found = TraceSearcher(node, accounts).run(blocks);
  if (width == width_before) width = std::min(max_block, width + width / 2 + 1);
  require_working_filter(node, found);
  return found;
}

void require_none_left_out(const Node& node, const SharedSet<Address>& accounts, const FilteredTraces& found,
                           const RangeSet& blocks) {
  for (const auto& [number, block] : find_headers(node, blocks, Detail::transactions)) {
    for (const Transaction& transaction : block.body.transactions) {
      for (const Address& account : {transaction.from, transaction.to.value_or(transaction.from)}) {
        const auto listed = found.with_roots.find(account);
        if (accounts.contains(account) && must_have_trace(transaction) &&
            (listed == found.with_roots.end() || !listed->second.contains(number)))
          throw false_filter(number);
      }
    }
  }
}

}  // namespace ethidx::evm
