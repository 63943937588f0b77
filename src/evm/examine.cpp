#include "examine.hpp"

#include "fetch/missing_history.hpp"
#include "fetch/receipts.hpp"
#include "parse/replies.hpp"
#include "proof/quirks.hpp"
#include "rpc/calls.hpp"

namespace ethidx::evm {
namespace {

template <class Trial>
std::optional<Refusal> refusal_of(Trial trial) {
  try {
    trial();
    return std::nullopt;
  } catch (const Refused& refused) {
    if (is_about_endpoint(refused.refusal())) throw;
    return refused.refusal();
  }
}

bool is_one_of(const std::optional<Refusal>& refusal, std::initializer_list<RefusalKind> kinds) {
  return refusal && std::ranges::find(kinds, refusal->kind) != kinds.end();
}

/// A header at `height` or just after it, with logs if one of them has any.
std::optional<Header> sample_at(const Node& node, BlockNumber height, BlockNumber last) {
  constexpr int64_t reach = 3;
  Headers headers = read_headers(node, {height, height});
  if (headers.empty() || !suggests_logs(node.chain, headers.begin()->second)) {
    headers.merge(find_headers(node, {{height + 1, std::min(last, height + reach)}}));
  }
  const auto with_logs = std::ranges::find_if(
      headers, [&](const auto& entry) { return suggests_logs(node.chain, entry.second); });
  if (headers.empty()) return std::nullopt;
  return (with_logs == headers.end() ? headers.begin() : with_logs)->second;
}

class Examiner {
 public:
  Examiner(Node node, BlockRange blocks) : node_(node), blocks_(blocks) {
    node_.abilities = {};
    node_.finalized = max_block;
  }

  Examination run() {
    if (passes_all_at_once()) return {};
    // The newest block is the likeliest to be held, and so to show the methods rather than the history.
    for (const BlockNumber height : {blocks_.to, blocks_.from + blocks_.size() / 2, blocks_.from}) {
      std::optional<Header> sample;
      refusal_of([&] { sample = sample_at(node_, height, blocks_.to); });
      if (sample && try_methods(*sample)) break;
    }
    // A method that failed at every sample while the other worked is not served.
    if (logs_work_ && !receipts_work_) node_.abilities.receipts = false;
    if (receipts_served_ && !logs_work_) node_.abilities.logs = false;
    return {node_.abilities, earliest_held()};
  }

 private:
  /// Most endpoints serve everything. That takes two round trips to see, where finding what is lacking takes
  /// many.
  [[nodiscard]] bool passes_all_at_once() {
    enum Trial : size_t { search, by_hash, receipts, trials };
    size_t passed = 0;
    int searches_without_method = 0;
    const auto on_result = [&](size_t trial, Json result) {
      if (result.is_array() && (trial == by_hash || result.get_array().size() > 0)) ++passed;
    };
    const auto on_refusal = [&](size_t trial, const Refusal& refusal) {
      if (is_about_endpoint(refusal)) throw Refused(refusal);
      if (trial != receipts && refusal.kind == RefusalKind::method) ++searches_without_method;
      return OnRefusal::go_on;
    };
    refusal_of([&] {
      const Headers ends = find_headers(node_, {blocks_.first(1), {blocks_.to, blocks_.to}});
      const auto has_logs = [&](BlockNumber height) {
        return ends.contains(height) && suggests_logs(node_.chain, ends.at(height));
      };
      if (!has_logs(blocks_.from) || !has_logs(blocks_.to)) return;
      // The oldest block shows the history as well as the method.
      const Hash32& newest = ends.at(blocks_.to).ref.hash;
      node_.send({logs_call(blocks_.first(1), {}), knows_block_call(newest), receipts_call(newest)}, 1,
                 {on_result, on_refusal});
    });
    // One kind of search alone may be refused in the same words.
    if (searches_without_method == 2) node_.abilities.logs = false;
    return passed == trials;
  }

  /// Returns whether nothing is left in doubt.
  bool try_methods(const Header& sample) {
    using enum RefusalKind;
    Abilities& abilities = node_.abilities;
    const auto try_call = [&](const Call& call) { return refusal_of([&] { node_.ask(call, parse_logs); }); };
    if (!logs_work_ && abilities.logs) {
      const BlockRange height{sample.ref.number, sample.ref.number};
      auto refusal = try_call(logs_call(height, {}));
      if (is_one_of(refusal, {needs_address, passing, auth, method})) {
        const auto with_address = try_call(logs_call(height, matching_nothing()));
        // It takes two failures to show that the first was no accident.
        abilities.logs_without_address =
            with_address || (refusal->kind == passing && !try_call(logs_call(height, {})));
        refusal = with_address;
      }
      abilities.logs = !is_one_of(refusal, {method, auth});
      logs_work_ = !refusal || is_one_of(refusal, {results, size});
      const Call by_hash = knows_block_call(sample.ref.hash);
      if (logs_work_) abilities.logs_by_hash = !try_call(by_hash) || !try_call(by_hash);
    }
    if (!receipts_work_ && abilities.receipts) {
      const auto refusal = refusal_of([&] { read_receipts(node_, {&sample}, 1, [](auto&&...) {}); });
      abilities.receipts = !is_one_of(refusal, {method, auth});
      receipts_served_ = !refusal;
      // A refusal that is about this block shows that the method is there.
      receipts_work_ = !refusal || refusal->level || refusal->kind == not_yet_known;
    }
    return (logs_work_ || !abilities.logs) && (receipts_work_ || !abilities.receipts);
  }

  enum class Holding { held, lacked, unclear };

  /// The logs of a new block may be still to come, which is no pruning.
  [[nodiscard]] bool is_new(BlockNumber height) const {
    constexpr int64_t new_blocks = 4;
    return node_.ask(head_call(), parse_number) - height < new_blocks;
  }

  [[nodiscard]] Holding holding_at(BlockNumber height) const {
    std::optional<Header> sample;
    const auto refusal = refusal_of([&] {
      sample = sample_at(node_, height, blocks_.to);
      if (sample) witness_logs(node_, *sample);
    });
    // Old blocks are often the part of a plan that needs a key.
    if (is_one_of(refusal, {RefusalKind::pruned, RefusalKind::auth}))
      return is_new(height) ? Holding::unclear : Holding::lacked;
    return sample && suggests_logs(node_.chain, *sample) ? Holding::held : Holding::unclear;
  }

  [[nodiscard]] BlockNumber earliest_held() const {
    // The first blocks of a chain have no logs to lack.
    for (const int64_t offset : std::set{int64_t{0}, blocks_.size() / 16, blocks_.size() / 2}) {
      const Holding holding = holding_at(blocks_.from + offset);
      if (holding != Holding::unclear)
        return holding == Holding::held ? 0 : first_held_after(blocks_.from + offset);
    }
    return 0;
  }

  [[nodiscard]] BlockNumber first_held_after(BlockNumber lacked) const {
    const auto lacks = [this](BlockNumber height) { return holding_at(height) == Holding::lacked; };
    BlockNumber held = blocks_.to + 1;
    while (held - lacked > 1) {
      const BlockNumber middle = lacked + (held - lacked) / 2;
      (lacks(middle) ? lacked : held) = middle;
    }
    return lacks(lacked) ? held : 0;
  }

  Node node_;
  BlockRange blocks_;
  bool logs_work_ = false;
  bool receipts_work_ = false;
  bool receipts_served_ = false;
};

}  // namespace

Examination examine(Node node, BlockRange blocks) {
  return Examiner(node, blocks).run();
}

}  // namespace ethidx::evm
