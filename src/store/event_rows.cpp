#include "ethidx/store/event_rows.hpp"

#include <fmt/core.h>

namespace ethidx::store {
namespace {

constexpr int16_t raw_column_count = 13;
constexpr size_t usual_row_bytes = 900;

}  // namespace

std::string EventRows::raw_columns(std::string_view prefix) {
  return fmt::format(
      "{0}chain_id, {0}block_number, {0}transaction_index, {0}log_index, {0}block_timestamp, {0}block_hash, "
      "{0}transaction_hash, {0}contract_address, {0}event_signature, {0}topic_1, {0}topic_2, {0}topic_3, "
      "{0}data",
      prefix);
}

std::string EventRows::columns(std::string_view prefix) {
  return raw_columns(prefix) + ", " + decoded_columns(prefix);
}

void EventRows::reserve(size_t rows) {
  buffer_.reserve(rows * usual_row_bytes);
  marks_.reserve(rows);
}

void EventRows::add(ChainId chain_id, const Log& log, const DecodedLog& decoded) {
  buffer_.begin_row(raw_column_count + decoded_column_count);
  buffer_.bigint(chain_id);
  buffer_.bigint(log.key.block_number);
  buffer_.bigint(log.key.transaction_index);
  buffer_.bigint(log.key.log_index);
  buffer_.timestamp(log.timestamp_s);
  buffer_.hex(log.block_hash);
  buffer_.hex(log.transaction_hash);
  buffer_.hex(log.body.address);
  for (const Hash32& topic : log.body.topics()) buffer_.hex(topic);
  buffer_.nulls(max_topics - log.body.topic_count);
  buffer_.text(as_text(log.body.data));
  buffer_.decoded(decoded);
  marks_.push_back({buffer_.view().size(),
                    log.key.block_number,
                    {log.body.address, log.body.topic_count, log.body.topic_slots}});
}

int64_t EventRows::select(const Selector& selector, std::vector<std::string_view>& pieces) const {
  int64_t count = 0;
  size_t start = 0;
  bool in_piece = false;
  for (const Mark& mark : marks_) {
    const bool taken = selector(mark.block, mark.body);
    if (taken) {
      if (!in_piece) pieces.push_back(buffer_.view().substr(start, 0));
      pieces.back() = {pieces.back().data(), pieces.back().size() + mark.end - start};
      ++count;
    }
    in_piece = taken;
    start = mark.end;
  }
  return count;
}

std::vector<BlockNumber> EventRows::blocks() const {
  std::vector<BlockNumber> blocks;
  for (const Mark& mark : marks_) {
    if (blocks.empty() || blocks.back() != mark.block) blocks.push_back(mark.block);
  }
  return blocks;
}

}  // namespace ethidx::store
