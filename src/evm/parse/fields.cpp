#include "fields.hpp"

#include <fmt/core.h>

#include "ethidx/model/refusal.hpp"
#include "replies.hpp"

namespace ethidx::evm {
namespace {

using simdjson::dom::element;

int64_t quantity_of(element json, std::string_view what) {
  return required(quantity_in(json), what);
}

void read_topics(element json, LogBody& body) {
  constexpr std::string_view what = "a log's topics";
  if (json.is_null()) return;
  bool has_ended = false;
  for (const element topic : expect<simdjson::dom::array>(json, what)) {
    // Some nodes fill the list up to four with nulls.
    has_ended |= topic.is_null();
    if (topic.is_null()) continue;
    if (has_ended || body.topic_count == max_topics) malformed(what);
    body.topic_slots.at(body.topic_count++) = required(word_in(topic), what);
  }
}

/// Returns whether it is one of the fields that every log must have.
bool read_field(std::string_view key, element value, Log& log) {
  if (key == "address") {
    log.body.address = required(address_in(value), "a log's address");
  } else if (key == "topics") {
    read_topics(value, log.body);
  } else if (key == "data") {
    log.body.data = required(bytes_in(value), "a log's data");
  } else if (key == "blockHash") {
    log.block_hash = expect_hash(value, "a log's blockHash");
  } else if (key == "blockNumber") {
    log.key.block_number = quantity_of(value, "a log's blockNumber");
  } else if (key == "transactionHash") {
    log.transaction_hash = expect_hash(value, "a log's transactionHash");
  } else if (key == "transactionIndex") {
    log.key.transaction_index = quantity_of(value, "a log's transactionIndex");
  } else if (key == "logIndex") {
    log.key.log_index = quantity_of(value, "a log's logIndex");
  } else {
    if (key == "blockTimestamp") log.timestamp_s = seconds_in(value).value_or(0);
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

Hash32 expect_hash(element json, std::string_view what) {
  if (expect<std::string_view>(json, what) == "0x") malformed(what);
  return required(word_in(json), what);
}

Hash32 expect_hash(simdjson::simdjson_result<element> json, std::string_view what) {
  return expect_hash(expect<element>(json, what), what);
}

std::optional<element> member(simdjson::dom::object fields, std::string_view name) {
  element value;
  if (fields[name].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

int64_t expect_quantity(simdjson::simdjson_result<element> json, std::string_view what) {
  return quantity_of(expect<element>(json, what), what);
}

Log parse_log(element json) {
  constexpr int required_fields = 8;
  Log log;
  int fields = 0;
  for (const auto [key, value] : expect<simdjson::dom::object>(json, "a log"))
    fields += read_field(key, value, log) ? 1 : 0;
  if (fields != required_fields) malformed("a log, which lacks a field");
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
