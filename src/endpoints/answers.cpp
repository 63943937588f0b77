#include "ethidx/endpoints/answers.hpp"

#include <algorithm>

namespace ethidx::endpoints {
namespace {

constexpr struct {
  BlockNumber operator()(const Log& log) const { return log.key.block_number; }
  BlockNumber operator()(const Transaction& transaction) const { return transaction.block_number; }
  BlockNumber operator()(const Record& record) const { return record.block_number; }
  BlockNumber operator()(const BlockRef& block) const { return block.number; }
} block_of;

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

  bool operator()(const Record& one, const Record& other) const { return one.values == other.values; }
} has_same_content;

bool has_same_labels(const Log& one, const Log& other) {
  return one.key == other.key && one.block_hash == other.block_hash &&
         one.transaction_hash == other.transaction_hash;
}

template <class Row>
bool has_same_labels(const Row& one, const Row& other) {
  return one.block_hash == other.block_hash;
}

template <class Row>
void add_differing(RangeSet& differing, const std::vector<Row>& one, const std::vector<Row>& other) {
  const auto is_same = [](const Row& left, const Row& right) {
    return has_same_labels(left, right) && has_same_content(left, right);
  };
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
  add_differing(differing, one.logs, other.logs);
  add_differing(differing, one.transactions, other.transactions);
  add_differing(differing, one.records, other.records);
  for (const BlockRef& block : one.blocks) {
    if (hash_in(other, block.number).value_or(block.hash) != block.hash)
      differing.add(BlockRange{block.number, block.number});
  }
  return differing.within(blocks);
}

std::optional<Hash32> hash_in(const Fetched& answer, BlockNumber block) {
  if (const auto logs = rows_in(answer.logs, block); !logs.empty()) return logs.front().block_hash;
  if (const auto rows = rows_in(answer.transactions, block); !rows.empty()) return rows.front().block_hash;
  if (const auto rows = rows_in(answer.records, block); !rows.empty()) return rows.front().block_hash;
  if (const auto listed = rows_in(answer.blocks, block); !listed.empty()) return listed.front().hash;
  return std::nullopt;
}

size_t row_count(const Fetched& answer, BlockNumber block) {
  return rows_in(answer.logs, block).size() + rows_in(answer.transactions, block).size() +
         rows_in(answer.records, block).size();
}

Fault fault_in(const Fetched& answer, const Fetched& proved, BlockNumber block) {
  if (const auto hash = hash_in(answer, block); hash && hash != hash_in(proved, block))
    return Fault::other_block;
  const Fault fault = std::max({fault_among(answer.logs, proved.logs, block),
                                fault_among(answer.transactions, proved.transactions, block),
                                fault_among(answer.records, proved.records, block)});
  if (fault != Fault::none) return fault;
  const auto given = rows_in(answer.logs, block);
  const auto truth = rows_in(proved.logs, block);
  if (!std::ranges::equal(given, truth, {}, &Log::transaction_hash, &Log::transaction_hash))
    return Fault::transaction_hash;
  return std::ranges::equal(given, truth, {}, &Log::key, &Log::key) ? Fault::none : Fault::numbering;
}

void take_block(Fetched& answer, const Fetched& other, BlockNumber block) {
  replace_rows(answer.logs, other.logs, block);
  replace_rows(answer.transactions, other.transactions, block);
  replace_rows(answer.records, other.records, block);
  if (!rows_in(answer.blocks, block).empty() && !rows_in(other.blocks, block).empty())
    replace_rows(answer.blocks, other.blocks, block);
}

void append(Fetched& answer, Fetched more) {
  std::ranges::move(more.logs, std::back_inserter(answer.logs));
  std::ranges::move(more.transactions, std::back_inserter(answer.transactions));
  std::ranges::move(more.records, std::back_inserter(answer.records));
  std::ranges::move(more.blocks, std::back_inserter(answer.blocks));
}

}  // namespace ethidx::endpoints
