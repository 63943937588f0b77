#include "fields.hpp"

#include <fmt/core.h>

#include "ethidx/model/refusal.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

int64_t quantity_of(element json, std::string_view what) {
  const std::optional<int64_t> number = quantity_in(json);
  if (!number) malformed(what);
  return *number;
}

void read_topics(element json, LogBody& body) {
  for (const element topic : expect<simdjson::dom::array>(json, "a log's topics")) {
    if (body.topic_count == max_topics) malformed("a log's topics");
    body.topic_slots.at(body.topic_count++) = expect_hex<Hash32>(topic, "a log's topics");
  }
}

Bytes data_in(element json) {
  std::optional<Bytes> data = parse_hex(expect<std::string_view>(json, "a log's data"));
  if (!data) malformed("a log's data");
  return std::move(*data);
}

/// Returns whether it is one of the fields that every log must have.
bool read_field(std::string_view key, element value, Log& log) {
  if (key == "address") {
    log.body.address = expect_hex<Address>(value, "a log's address");
  } else if (key == "topics") {
    read_topics(value, log.body);
  } else if (key == "data") {
    log.body.data = data_in(value);
  } else if (key == "blockHash") {
    log.block_hash = expect_hex<Hash32>(value, "a log's blockHash");
  } else if (key == "blockNumber") {
    log.key.block_number = quantity_of(value, "a log's blockNumber");
  } else if (key == "transactionHash") {
    log.transaction_hash = expect_hex<Hash32>(value, "a log's transactionHash");
  } else if (key == "transactionIndex") {
    log.key.transaction_index = quantity_of(value, "a log's transactionIndex");
  } else if (key == "logIndex") {
    log.key.log_index = quantity_of(value, "a log's logIndex");
  } else {
    if (key == "blockTimestamp") log.timestamp_s = quantity_in(value).value_or(0);
    if (bool removed = false; key == "removed" && value.get(removed) == simdjson::SUCCESS && removed) {
      throw Refused(RefusalKind::not_yet_known, "the reply has a log of a block that was reorganised away");
    }
    return false;
  }
  return true;
}

}  // namespace

void malformed(std::string_view what) {
  throw Refused(RefusalKind::passing, fmt::format("the reply is malformed in {}", what));
}

std::optional<int64_t> quantity_in(element json) {
  if (std::string_view text; json.get(text) == simdjson::SUCCESS) return parse_quantity(text);
  if (int64_t number = 0; json.get(number) == simdjson::SUCCESS && number >= 0) return number;
  return std::nullopt;
}

std::optional<Uint256> big_quantity_in(element json) {
  if (uint64_t small = 0; json.get(small) == simdjson::SUCCESS)
    return parse_hex_as<Uint256>(fmt::format("0x{:064x}", small));
  std::array<char, 2 + 2 * sizeof(Uint256)> padded{};
  std::string_view text;
  if (json.get(text) != simdjson::SUCCESS || !text.starts_with("0x") || text.size() > padded.size())
    return std::nullopt;
  padded.fill('0');
  padded[1] = 'x';
  std::copy_backward(text.begin() + 2, text.end(), padded.end());
  return parse_hex_as<Uint256>({padded.data(), padded.size()});
}

std::optional<element> member(simdjson::dom::object fields, std::string_view name) {
  element value;
  if (fields[name].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

int64_t expect_quantity(simdjson::simdjson_result<element> json, std::string_view what) {
  return quantity_of(expect<element>(json, what), what);
}

bool is_storable_time(int64_t seconds) {
  return seconds < 9'000'000'000'000;
}

Log parse_log(element json) {
  constexpr int required_fields = 8;
  Log log;
  int fields = 0;
  for (const auto [key, value] : expect<simdjson::dom::object>(json, "a log"))
    fields += read_field(key, value, log) ? 1 : 0;
  if (fields != required_fields) malformed("a log, which lacks a field");
  if (!is_storable_time(log.timestamp_s)) log.timestamp_s = 0;
  return log;
}

int64_t parse_number(element json) {
  return quantity_of(json, "a number");
}

std::vector<Log> parse_logs(element json) {
  const auto list = expect<simdjson::dom::array>(json, "the list of logs");
  std::vector<Log> logs;
  logs.reserve(list.size());
  for (const element log : list) logs.push_back(parse_log(log));
  return logs;
}

}  // namespace ethidx::evm
