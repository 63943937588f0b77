#include "event_rows.hpp"
#include "ethidx/store/write/decoded_columns.hpp"

#include <fmt/core.h>

namespace ethidx::datasets {
namespace {

constexpr int16_t raw_column_count = 13;
constexpr size_t page_bytes = 120 << 10;
constexpr size_t page_rows = 180;
// A longer row makes its page grow.
constexpr size_t long_row_bytes = 4 << 10;

}  // namespace

std::string EventRows::raw_columns(std::string_view prefix) {
  return fmt::format(
      "{0}chain_id, {0}block_number, {0}transaction_index, {0}log_index, {0}block_timestamp, {0}block_hash, "
      "{0}transaction_hash, {0}contract_address, {0}event_signature, {0}topic_1, {0}topic_2, {0}topic_3, "
      "{0}data",
      prefix);
}

std::string EventRows::columns(std::string_view prefix) {
  return raw_columns(prefix) + ", " + store::decoded_columns(prefix);
}

EventRows::Page& EventRows::page_with_room() {
  if (pages_.empty() || pages_.back().marks.size() == page_rows ||
      pages_.back().buffer.view().size() + long_row_bytes > page_bytes) {
    Page& page = pages_.emplace_back();
    page.buffer.reserve(page_bytes);
    page.marks.reserve(page_rows);
  }
  return pages_.back();
}

void EventRows::add(ChainId chain_id, const Log& log, const DecodedLog& decoded) {
  auto& [buffer, marks] = page_with_room();
  buffer.begin_row(raw_column_count + store::decoded_column_count);
  buffer.bigint(chain_id);
  buffer.bigint(log.key.block_number);
  buffer.bigint(log.key.transaction_index);
  buffer.bigint(log.key.log_index);
  buffer.timestamp(log.timestamp_s);
  buffer.hex(log.block_hash);
  buffer.hex(log.transaction_hash);
  buffer.hex(log.body.address);
  for (const Hash32& topic : log.body.topics()) buffer.hex(topic);
  buffer.nulls(max_topics - log.body.topic_count);
  buffer.text(as_text(log.body.data));
  store::add_decoded(buffer, decoded);
  marks.push_back({buffer.view().size(),
                   log.key.block_number,
                   {log.body.address, log.body.topic_count, log.body.topic_slots}});
}

int64_t EventRows::select(const Selector& selector, std::vector<std::string_view>& pieces) const {
  int64_t count = 0;
  for (const Page& page : pages_) {
    size_t start = 0;
    bool in_piece = false;
    for (const Mark& mark : page.marks) {
      const bool taken = selector(mark.block, mark.body);
      if (taken) {
        if (!in_piece) pieces.push_back(page.buffer.view().substr(start, 0));
        pieces.back() = {pieces.back().data(), pieces.back().size() + mark.end - start};
        ++count;
      }
      in_piece = taken;
      start = mark.end;
    }
  }
  return count;
}

std::vector<BlockNumber> EventRows::blocks() const {
  std::vector<BlockNumber> blocks;
  for (const Page& page : pages_) {
    for (const Mark& mark : page.marks) {
      if (blocks.empty() || blocks.back() != mark.block) blocks.push_back(mark.block);
    }
  }
  return blocks;
}

size_t EventRows::byte_count() const {
  size_t bytes = 0;
  for (const Page& page : pages_) bytes += page.buffer.view().size();
  return bytes;
}

}  // namespace ethidx::datasets
