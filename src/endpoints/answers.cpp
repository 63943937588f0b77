#include "ethidx/endpoints/answers.hpp"

#include <algorithm>

namespace ethidx::endpoints {
namespace {

constexpr struct {
  BlockNumber operator()(const Log& log) const { return log.key.block_number; }
  BlockNumber operator()(const Transaction& transaction) const { return transaction.block_number; }
  BlockNumber operator()(const Record& record) const { return record.block_number; }
  BlockNumber operator()(const Trace& trace) const { return trace.block_number; }
  BlockNumber operator()(const Withdrawal& withdrawal) const { return withdrawal.block_number; }
  BlockNumber operator()(const BlockRef& block) const { return block.number; }
} block_of;

/// Calls `visit` with the member of Fetched that holds each kind of row.
template <class Visit>
void for_each_kind(Visit visit) {
  visit(&Fetched::logs);
  visit(&Fetched::transactions);
  visit(&Fetched::records);
  visit(&Fetched::traces);
  visit(&Fetched::withdrawals);
}

template <class Rows>
auto rows_in(Rows& rows, BlockNumber block) {
  return std::ranges::equal_range(rows, block, {}, block_of);
}

/// Compares what the roots of a header cover. Clients differ in which of a transaction's other fields they
/// give.
constexpr struct {
  bool operator()(const Log& one, const Log& other) const {
    return one.body == other.body && one.timestamp_s == other.timestamp_s;
  }
  bool operator()(const Transaction& one, const Transaction& other) const {
    const auto fields = [](const Transaction& of) {
      return std::tie(of.index, of.hash, of.timestamp_s, of.from, of.to, of.value, of.input,
                      of.outcome.gas_used);
    };
    const std::optional<bool>& succeeded = other.outcome.succeeded;
    return fields(one) == fields(other) &&
           (!succeeded || one.outcome.succeeded.value_or(*succeeded) == *succeeded);
  }
  // Tracers differ in the gas of a call, in the words and the output of a failure, and in whether they tell
  // the two kinds of creation apart.
  bool operator()(const Trace& one, const Trace& other) const {
    const auto fields = [](const Trace& of) {
      return std::tie(of.transaction_index, of.index, of.transaction_hash, of.timestamp_s, of.path, of.from,
                      of.to, of.value, of.input, of.reverted);
    };
    return fields(one) == fields(other) &&
           (one.type == other.type || (one.is_creation() && other.is_creation())) &&
           one.error.has_value() == other.error.has_value() && (one.error || one.output == other.output);
  }
  bool operator()(const Withdrawal& one, const Withdrawal& other) const { return one == other; }
  bool operator()(const Record& one, const Record& other) const { return one.values == other.values; }
} has_same_content;

/// Tells a row from the others of its block.
constexpr struct {
  using Key = std::pair<int64_t, int64_t>;
  Key operator()(const Log& log) const { return {log.key.transaction_index, log.key.log_index}; }
  Key operator()(const Transaction& transaction) const { return {transaction.index, 0}; }
  Key operator()(const Trace& trace) const { return {trace.transaction_index, trace.index}; }
  Key operator()(const Withdrawal& withdrawal) const { return {withdrawal.index, 0}; }
  Key operator()(const Record& /*record*/) const { return {}; }
} key_of;

bool has_same_labels(const Log& one, const Log& other) {
  return one.key == other.key && one.block_hash == other.block_hash &&
         one.transaction_hash == other.transaction_hash;
}

template <class Row>
bool has_same_labels(const Row& one, const Row& other) {
  return one.block_hash == other.block_hash;
}

constexpr auto is_same = [](const auto& left, const auto& right) {
  return has_same_labels(left, right) && has_same_content(left, right);
};

template <class Row>
void add_differing(RangeSet& differing, const std::vector<Row>& one, const std::vector<Row>& other) {
  if (std::ranges::equal(one, other, is_same)) return;
  std::set<BlockNumber> blocks;
  for (const auto* rows : {&one, &other})
    std::ranges::transform(*rows, std::inserter(blocks, blocks.end()), block_of);
  for (const BlockNumber block : blocks) {
    if (!std::ranges::equal(rows_in(one, block), rows_in(other, block), is_same))
      differing.add(BlockRange{block, block});
  }
}

template <class Row>
Fault fault_among(const std::vector<Row>& answer, const std::vector<Row>& proved, BlockNumber block) {
  const auto given = rows_in(answer, block);
  const auto truth = rows_in(proved, block);
  auto next = truth.begin();
  for (const Row& row : given) {
    next = std::find_if(next, truth.end(), [&](const Row& one) { return has_same_content(row, one); });
    if (next == truth.end()) return Fault::forgery;
    ++next;
  }
  return given.size() < truth.size() ? Fault::omission : Fault::none;
}

template <class Row>
void replace_rows(std::vector<Row>& rows, const std::vector<Row>& others, BlockNumber block) {
  const auto old = rows_in(rows, block);
  const auto fresh = rows_in(others, block);
  rows.insert(rows.erase(old.begin(), old.end()), fresh.begin(), fresh.end());
}

}  // namespace

RangeSet differing_blocks(const Fetched& one, const Fetched& other, const RangeSet& blocks) {
  RangeSet differing;
  for_each_kind([&](auto kind) { add_differing(differing, one.*kind, other.*kind); });
  for (const BlockRef& block : one.blocks) {
    if (hash_in(other, block.number).value_or(block.hash) != block.hash)
      differing.add(BlockRange{block.number, block.number});
  }
  return differing.within(blocks);
}

std::optional<Hash32> hash_in(const Fetched& answer, BlockNumber block) {
  std::optional<Hash32> hash;
  for_each_kind([&](auto kind) {
    if (const auto rows = rows_in(answer.*kind, block); !hash && !rows.empty())
      hash = rows.front().block_hash;
  });
  if (const auto listed = rows_in(answer.blocks, block); !hash && !listed.empty()) hash = listed.front().hash;
  return hash;
}

size_t row_count(const Fetched& answer, BlockNumber block) {
  size_t count = 0;
  for_each_kind([&](auto kind) { count += rows_in(answer.*kind, block).size(); });
  return count;
}

size_t row_count(const Fetched& answer) {
  size_t count = answer.move_events.size();
  for_each_kind([&](auto kind) { count += (answer.*kind).size(); });
  return count;
}

Differences differences_in(const Fetched& answer, const Fetched& truth, BlockNumber block) {
  Differences found;
  for_each_kind([&](auto kind) {
    const auto given = rows_in(answer.*kind, block);
    int64_t met = 0;
    for (const auto& row : rows_in(truth.*kind, block)) {
      const auto same_key = std::ranges::equal_range(given, key_of(row), {}, key_of);
      met += same_key.empty() ? 0 : 1;
      found.missing += same_key.empty() ? 1 : 0;
      found.altered += same_key.empty() || is_same(row, same_key.front()) ? 0 : 1;
    }
    found.extra += std::ssize(given) - met;
  });
  return found;
}

Fault fault_in(const Fetched& answer, const Fetched& proved, BlockNumber block) {
  if (const auto hash = hash_in(answer, block); hash && hash != hash_in(proved, block))
    return Fault::other_block;
  Fault fault = Fault::none;
  for_each_kind([&](auto kind) { fault = std::max(fault, fault_among(answer.*kind, proved.*kind, block)); });
  if (fault != Fault::none) return fault;
  const auto given = rows_in(answer.logs, block);
  const auto truth = rows_in(proved.logs, block);
  if (!std::ranges::equal(given, truth, {}, &Log::transaction_hash, &Log::transaction_hash))
    return Fault::transaction_hash;
  return std::ranges::equal(given, truth, {}, &Log::key, &Log::key) ? Fault::none : Fault::numbering;
}

void take_block(Fetched& answer, const Fetched& other, BlockNumber block) {
  for_each_kind([&](auto kind) { replace_rows(answer.*kind, other.*kind, block); });
  if (!rows_in(answer.blocks, block).empty() && !rows_in(other.blocks, block).empty())
    replace_rows(answer.blocks, other.blocks, block);
}

void append(Fetched& answer, Fetched more) {
  for_each_kind([&](auto kind) { std::ranges::move(more.*kind, std::back_inserter(answer.*kind)); });
  std::ranges::move(more.blocks, std::back_inserter(answer.blocks));
}

}  // namespace ethidx::endpoints
