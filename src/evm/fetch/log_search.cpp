#include "log_search.hpp"

#include <fmt/core.h>

#include <utility>

#include "crowded_block.hpp"
#include "filter_parts.hpp"
#include "parse/replies.hpp"
#include "proof/log_checks.hpp"
#include "proof/proofs.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t most_calls_at_once = 256;
constexpr int64_t most_hashes_per_request = 50;
constexpr int64_t fewest_recent_blocks_by_range = 4;
constexpr int most_unexplained_blocks = 8;

/// Thrown to start again with shorter lists.
struct FilterTooLong : std::exception {};

/// The search for a filter that fits in one call.
class Searcher {
 public:
  Searcher(const Node& node, const LogSearch& search)
      : node_(node), search_(search), filter_(search.filter), width_(search.blocks_per_request) {}

  std::vector<Log> run() {
    RangeSet recent = search_.blocks;
    recent.remove(BlockRange{0, node_.abilities.logs_by_hash ? node_.finalized : max_block});
    const bool asks_all_by_range = std::min(recent.block_count(), width()) >= fewest_recent_blocks_by_range;
    RangeSet by_range = search_.blocks;
    if (!asks_all_by_range) by_range.remove(recent);
    pending_ = by_range.ranges();
    while (!pending_.empty()) {
      ask_by_range();
      read_crowded_blocks();
    }
    ask_by_hash(asks_all_by_range ? take_back_unsure(recent) : recent);
    read_crowded_blocks();
    return std::move(logs_);
  }

 private:
  [[nodiscard]] int64_t width() const {
    return std::min(width_, node_.endpoint.limits().range.value_or(INT64_MAX));
  }

  /// A search by range may have met another fork. Its answer for a recent block stands if the logs carry the
  /// header's hash, or if there are none and the bloom agrees. Returns the other blocks, and drops their
  /// logs.
  RangeSet take_back_unsure(const RangeSet& recent) {
    sort_by_key(logs_);
    const BloomQuery query(filter_);
    RangeSet unsure = recent;
    for (const auto& [number, header] : *search_.headers) {
      const std::span<const Log> logs = logs_within(logs_, {number, number});
      const bool is_sure =
          logs.empty() ? surely_rules_out(node_.chain, header, query)
                       : std::ranges::count(logs, header.ref.hash, &Log::block_hash) == std::ssize(logs);
      if (is_sure) unsure.remove(BlockRange{number, number});
    }
    std::erase_if(logs_, [&](const Log& log) { return unsure.contains(log.key.block_number); });
    return unsure;
  }

  void ask_by_range() {
    const int64_t widest = width();
    // Searches that try a wider range together would all be refused together.
    const size_t most_calls = node_.endpoint.is_past_known_range(widest) ? 1 : most_calls_at_once;
    std::vector<BlockRange> pieces;
    std::vector<Call> calls;
    for (BlockRange rest : std::exchange(pending_, {})) {
      for (; !rest.empty() && pieces.size() < most_calls; rest.from = pieces.back().to + 1) {
        pieces.push_back(rest.first(widest));
        calls.push_back(logs_call(pieces.back(), filter_));
        if (search_.guard) calls.back().guard = knows_block_call(*search_.guard).params;
      }
      if (!rest.empty()) pending_.push_back(rest);
    }
    std::vector<bool> settled(pieces.size());
    node_.send(calls, 1,
               {[&](size_t index, Json result) {
                  settled[index] = true;
                  take(pieces[index], parse_logs(result));
                },
                [&](size_t index, const Refusal& refusal) {
                  settled[index] = refused(pieces[index], refusal);
                  return OnRefusal::send_no_more;
                }});
    for (size_t index = 0; index < pieces.size(); ++index) {
      if (!settled[index]) pending_.push_back(pieces[index]);
    }
  }

  void ask_by_hash(const RangeSet& heights) {
    std::vector<BlockRange> blocks;
    std::vector<Call> calls;
    for (const auto& [number, header] : *search_.headers) {
      if (!heights.contains(number)) continue;
      blocks.push_back({number, number});
      calls.push_back(logs_call(header.ref.hash, filter_));
    }
    node_.send(calls, std::min(search_.blocks_per_request, most_hashes_per_request),
               {[&](size_t index, Json result) { take(blocks[index], parse_logs(result)); },
                [&](size_t index, const Refusal& refusal) {
                  refused(blocks[index], refusal);
                  return OnRefusal::go_on;
                }});
  }

  /// Returns false if the piece is to be asked for again, more narrowly.
  bool refused(BlockRange piece, const Refusal& refusal) {
    using enum RefusalKind;
    if (refusal.kind == filter_size && filter_.longest_list() > 1) {
      node_.endpoint.met_limit(refusal, filter_.longest_list());
      throw FilterTooLong();
    }
    if (refusal.kind == no_block && piece.size() == 1) return true;
    const bool too_much = refusal.kind == range || refusal.kind == results || refusal.kind == size;
    const bool suspect = (refusal.kind == passing || refusal.kind == timeout) &&
                         (node_.endpoint.failing() || node_.endpoint.limits().range);
    if (!too_much && !suspect && refusal.kind != no_block) throw Refused(refusal);
    if (too_much) node_.endpoint.met_limit(refusal, piece.size());
    if (piece.size() == 1) {
      // A few blocks may be too much for an endpoint in words that are new. If all are, it is failing.
      if (suspect && (refusal.kind == timeout || ++unexplained_blocks_ > most_unexplained_blocks))
        throw Refused(refusal);
      crowded_.push_back({piece.from, refusal});
      return true;
    }
    if (suspect) failed_width_ = piece.size();
    const int64_t stated = refusal.kind == range ? refusal.limit.value_or(0) : 0;
    width_ = std::min(width_, std::clamp<int64_t>(stated > 0 ? stated : piece.size() / (suspect ? 4 : 2), 1,
                                                  piece.size() - 1));
    return false;
  }

  void take(BlockRange piece, std::vector<Log> reply) {
    const auto count = static_cast<int64_t>(reply.size());
    const int64_t largest = node_.endpoint.largest_reply();
    const bool in_order = tidy_reply(node_, reply, piece, filter_);
    if (piece.size() < failed_width_)
      node_.endpoint.met_limit({RefusalKind::range}, std::exchange(failed_width_, 0));
    node_.endpoint.served_logs(piece.size(), count);
    learn_cap(piece, count);
    if (count < 2) return move_into(logs_, std::move(reply));

    // A reply smaller than others from this endpoint was not cut by a cap on the count. Caps that finish the
    // block, or count bytes, are less exact.
    const BlockRange seen{reply.front().key.block_number, reply.back().key.block_number};
    const bool may_be_cut =
        count >= largest || is_round(count) || (seen.to < piece.to && 2 * count >= largest);
    if (!may_be_cut) return move_into(logs_, std::move(reply));
    if (piece.size() == 1) return crowded_.push_back({piece.from, std::nullopt, std::move(reply)});

    // A cap cuts one end, so the blocks between the first and the last seen are whole.
    const BlockNumber middle = piece.from + (piece.size() - 1) / 2;
    std::vector<BlockRange> again{{piece.from, middle}, {middle + 1, piece.to}};
    if (in_order) again = {{piece.from, seen.from}, {seen.to, piece.to}};
    if (seen.size() == 1) again = {{piece.from, seen.from - 1}, seen, {seen.to + 1, piece.to}};
    for (const BlockRange part : again) {
      if (part.empty()) continue;
      pending_.push_back(part);
      doubts_[part.from] = {part, static_cast<int64_t>(logs_within(reply, part).size()), count};
    }
    std::erase_if(reply, [&](const Log& log) {
      return std::ranges::any_of(again, [&](BlockRange part) { return part.contains(log.key.block_number); });
    });
    move_into(logs_, std::move(reply));
  }

  /// If a part has more logs than the whole showed there, the size of the whole is the endpoint's cap.
  void learn_cap(BlockRange piece, int64_t count) {
    const auto doubt = doubts_.extract(piece.from);
    if (doubt && piece.to <= doubt.mapped().part.to && count > doubt.mapped().logs_seen) {
      hidden_cap_ = doubt.mapped().reply_size;
      node_.endpoint.met_limit({.kind = RefusalKind::results, .limit = hidden_cap_}, piece.size());
    }
  }

  void read_crowded_blocks() {
    for (CrowdedBlock& block : std::exchange(crowded_, {})) {
      if (block.refusal && block.refusal->kind == RefusalKind::passing &&
          is_list_too_long(node_, filter_, block.number)) {
        node_.endpoint.met_limit({RefusalKind::filter_size}, filter_.longest_list());
        throw FilterTooLong();
      }
      if (const auto count = static_cast<int64_t>(block.reply.size()); count == hidden_cap_) {
        block.refusal = {RefusalKind::results,
                         fmt::format("block {} fills its cap of {} logs", block.number, count)};
      }
      move_into(logs_, read_crowded_block(node_, search_, std::move(block)));
    }
  }

  struct Doubt {
    BlockRange part;
    int64_t logs_seen = 0;
    int64_t reply_size = 0;
  };

  const Node& node_;
  const LogSearch& search_;
  const Filter& filter_;
  int64_t width_;
  int64_t failed_width_ =
      0;  ///< Of a request that failed for no stated reason: a limit, if a narrower one works.
  int unexplained_blocks_ = 0;
  std::vector<BlockRange> pending_;
  std::map<BlockNumber, Doubt> doubts_;
  std::optional<int64_t> hidden_cap_;
  std::vector<CrowdedBlock> crowded_;
  std::vector<Log> logs_;
};

}  // namespace

std::vector<Log> search_logs(const Node& node, const LogSearch& search) {
  for (int64_t most = usual_filter_size;;) {
    most = std::min({most, search.filter.longest_list(), node.endpoint.limits().filter_size.value_or(most)});
    try {
      std::vector<Log> logs;
      for (const Filter& part : split_filter(search.filter, most)) {
        move_into(logs, Searcher(node, {search.blocks, part, search.blocks_per_request, search.headers,
                                        search.guard})
                            .run());
      }
      // The searches for an account may each find the same log.
      search.filter.accounts.empty() ? sort_by_key(logs)
                                     : void(tidy_reply(node, logs, search.blocks.span(), {}));
      return logs;
    } catch (const FilterTooLong&) {
      --most;
    }
  }
}

std::optional<std::vector<Log>> try_logs(const Node& node, BlockRange blocks, const Filter& filter) {
  using enum RefusalKind;
  try {
    std::vector<Log> logs = node.ask(logs_call(blocks, filter), parse_logs);
    tidy_reply(node, logs, blocks, filter);
    return logs;
  } catch (const Refused& refused) {
    // An error is no silent gap, and may be a limit in new words.
    const RefusalKind kind = refused.refusal().kind;
    if (kind != results && kind != size && kind != range && kind != passing) throw;
    return std::nullopt;
  }
}

Filter filter_for(const Log& log) {
  Filter filter{.addresses = {log.body.address}};
  for (size_t position = 0; position < log.body.topic_count; ++position)
    filter.topics.at(position) = {log.body.topic_slots.at(position)};
  return filter;
}

}  // namespace ethidx::evm
