#include "scan.hpp"

#include <fmt/core.h>

#include "transaction.hpp"

namespace ethidx::aptos {
namespace {

constexpr size_t pages_at_once = 4;
// Versions may turn out far larger than those that the task was sized by.
constexpr size_t most_slice_bytes = 32 << 20;

class Scan {
 public:
  Scan(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const FetchRequest& request)
      : client_(client),
        endpoint_(endpoint),
        chain_id_(chain_id),
        request_(request),
        unread_{request.blocks} {}

  Fetched run() {
    const size_t bytes_before = client_.reply_bytes();
    try {
      while (!unread_.empty() && (client_.reply_bytes() - bytes_before < most_slice_bytes || !has_begun()))
        read_next_pages();
    } catch (const Refused& refused) {
      // A window may allow fewer calls than the task needs, so what was read is kept.
      if (refused.refusal().kind != RefusalKind::rate || !has_begun()) throw;
    }
    Fetched fetched{.reply_bytes = client_.reply_bytes() - bytes_before};
    if (!unread_.empty()) fetched.cut_after = unread_.span().from - 1;
    for (auto& [version, events] : events_) {
      if (version <= fetched.cut_after.value_or(max_block))
        std::ranges::move(events, std::back_inserter(fetched.move_events));
    }
    return fetched;
  }

 private:
  [[nodiscard]] bool has_begun() const { return !unread_.contains(request_.blocks.from); }

  void read_next_pages() {
    const int64_t width = std::min(widest_, endpoint_.limits().range.value_or(widest_));
    std::vector<BlockRange> pages;
    std::vector<std::string> paths;
    for (RangeSet rest = unread_; !rest.empty() && pages.size() < pages_at_once; rest.remove(pages.back())) {
      const BlockRange page = pages.emplace_back(rest.first_within(all_blocks).value().first(width));
      paths.push_back(fmt::format("/transactions?start={}&limit={}", page.from, page.size()));
    }
    std::optional<std::pair<BlockNumber, Refusal>> unexplained;
    client_.get_all(endpoint_, paths, [&](size_t index, const Reply& reply) {
      const BlockRange page = pages[index];
      const std::optional<Refusal>& refusal = reply.refusal();
      if (refusal && refusal->kind == RefusalKind::size && page.size() > 1) {
        widest_ = std::min(widest_, page.size() / 2);
      } else if (refusal && reply.error_code() == "internal_error") {
        if (!unexplained || page.from < unexplained->first) unexplained = {page.from, *refusal};
      } else {
        take(page, reply);
      }
    });
    if (unexplained) explain(unexplained->first, unexplained->second);
  }

  void take(BlockRange page, const Reply& reply) {
    // That is how a node refuses a start above its ledger.
    if (const std::optional<Refusal>& refusal = reply.refusal();
        refusal && reply.error_code() == "invalid_input")
      throw Refused(RefusalKind::not_yet_known, refusal->message, page.from);
    const Ledger ledger = reply.ledger();
    require_reach(ledger, chain_id_, page.from);
    BlockRange read{page.from, page.from - 1};
    for (const Json transaction : list_in(reply.json())) {
      if (read == page) break;
      std::vector<MoveEvent> events = events_of(transaction, ++read.to, request_.filter.move);
      if (!events.empty()) events_[read.to] = std::move(events);
    }
    if (read.empty())
      throw Refused(RefusalKind::passing, fmt::format("it gave no transaction for version {}", page.from));
    const bool is_capped = read.to < std::min(page.to, ledger.version);
    if (is_capped) endpoint_.met_limit({.kind = RefusalKind::range, .limit = read.size()}, page.size());
    if (!is_capped) endpoint_.served_logs(read.size(), 0);
    unread_.remove(read);
  }

  /// Older nodes answer 500 for a version that they have pruned.
  [[noreturn]] void explain(BlockNumber version, const Refusal& refusal) {
    const BlockNumber oldest = client_.ledger(endpoint_).oldest;
    if (version >= oldest) throw Refused(refusal);
    throw Refused(RefusalKind::pruned, fmt::format("its oldest version is {}", oldest), version);
  }

  RestClient& client_;
  EndpointAccess& endpoint_;
  ChainId chain_id_;
  const FetchRequest& request_;
  RangeSet unread_;
  int64_t widest_ = page_size;
  std::map<BlockNumber, std::vector<MoveEvent>> events_;
};

}  // namespace

Fetched scan(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const FetchRequest& request) {
  return Scan(client, endpoint, chain_id, request).run();
}

}  // namespace ethidx::aptos
