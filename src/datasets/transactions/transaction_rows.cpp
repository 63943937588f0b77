#include "transaction_rows.hpp"

namespace ethidx::datasets {
namespace {

constexpr int16_t transaction_column_count = 25;

template <class Word>
void append_big_endian(std::string& out, std::initializer_list<Word> words) {
  for (const Word word : words) {
    for (int shift = 8 * (sizeof word - 1); shift >= 0; shift -= 8) out += static_cast<char>(word >> shift);
  }
}

/// PostgreSQL's binary `numeric`, whose digits are in base 10,000.
std::string as_numeric(Uint256 number) {
  constexpr unsigned base = 10'000;
  std::array<uint16_t, 20> digits{};
  uint16_t count = 0;
  for (size_t first = 0; first < number.size();) {
    if (number[first] == 0) {
      ++first;
      continue;
    }
    unsigned rest = 0;
    for (uint8_t& byte : std::span(number).subspan(first)) {
      rest = rest << 8 | byte;
      byte = static_cast<uint8_t>(rest / base);
      rest %= base;
    }
    digits.at(count++) = static_cast<uint16_t>(rest);
  }
  const auto weight = static_cast<uint16_t>(std::max(count - 1, 0));
  std::string bytes;
  append_big_endian<uint16_t>(bytes, {count, weight, /*sign*/ 0, /*scale*/ 0});
  while (count > 0) append_big_endian(bytes, {digits.at(--count)});
  return bytes;
}

/// PostgreSQL's binary `integer[]`, with one element.
std::string as_array(StreamId id) {
  constexpr uint32_t integer_oid = 23;
  std::string bytes;
  append_big_endian<uint32_t>(bytes, {/*dimensions*/ 1, /*nulls*/ 0, integer_oid, /*size*/ 1,
                                      /*first index*/ 1, sizeof(int32_t), static_cast<uint32_t>(id)});
  return bytes;
}

}  // namespace

std::string transaction_columns(std::string_view prefix) {
  return fmt::format(
      "{0}chain_id, {0}block_number, {0}transaction_index, {0}block_timestamp, {0}gas_used, {0}type, "
      "{0}status, "
      "{0}block_hash, {0}transaction_hash, {0}from_address, {0}to_address, {0}contract_address, {0}value, "
      "{0}input, {0}nonce, {0}gas_limit, {0}gas_price, {0}max_fee_per_gas, {0}max_priority_fee_per_gas, "
      "{0}effective_gas_price, {0}max_fee_per_blob_gas, {0}blob_gas_used, {0}blob_gas_price, {0}l1_fee",
      prefix);
}

void TransactionRows::add(ChainId chain_id, const Transaction& transaction) {
  const TransactionOutcome& outcome = transaction.outcome;
  buffer_.begin_row(transaction_column_count);
  buffer_.bigint(chain_id);
  buffer_.bigint(transaction.block_number);
  buffer_.bigint(transaction.index);
  buffer_.timestamp(transaction.timestamp_s);
  buffer_.bigint(outcome.gas_used);
  buffer_.integer(transaction.type);
  outcome.succeeded ? buffer_.integer(*outcome.succeeded ? 1 : 0) : buffer_.nulls();
  buffer_.hex(transaction.block_hash);
  buffer_.hex(transaction.hash);
  buffer_.hex(transaction.from);
  for (const auto& address : {transaction.to, outcome.created})
    address ? buffer_.hex(*address) : buffer_.nulls();
  buffer_.text(as_numeric(transaction.value));
  buffer_.text(as_text(transaction.input));
  for (const auto& number :
       {transaction.nonce, transaction.gas_limit, transaction.gas_price, transaction.max_fee_per_gas,
        transaction.max_priority_fee_per_gas, outcome.effective_gas_price, transaction.max_fee_per_blob_gas,
        outcome.blob_gas_used, outcome.blob_gas_price, outcome.l1_fee}) {
    number ? buffer_.text(as_numeric(*number)) : buffer_.nulls();
  }
  marks_.push_back({buffer_.view().size(), transaction.block_number});
}

int64_t TransactionRows::select(BlockRange blocks, StreamId stream_id, std::string& out) const {
  pg::CopyBuffer last_column;
  last_column.text(as_array(stream_id));
  const auto first = std::ranges::lower_bound(marks_, blocks.from, {}, &Mark::block);
  const auto last = std::ranges::upper_bound(marks_, blocks.to, {}, &Mark::block);
  for (auto mark = first; mark != last; ++mark) {
    const size_t start = mark == marks_.begin() ? 0 : std::prev(mark)->end;
    out.append(buffer_.view().substr(start, mark->end - start)).append(last_column.view());
  }
  return last - first;
}

std::vector<BlockNumber> TransactionRows::blocks() const {
  std::vector<BlockNumber> blocks(marks_.size());
  std::ranges::transform(marks_, blocks.begin(), &Mark::block);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

}  // namespace ethidx::datasets
