#include "transaction.hpp"

#include <fmt/core.h>

#include "ethidx/aptos/names.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/model/refusal.hpp"

namespace ethidx::aptos {
namespace {

constexpr int64_t us_per_second = 1'000'000;
constexpr std::array<std::string_view, 4> types_with_events{"user_transaction", "block_metadata_transaction",
                                                            "validator_transaction", "genesis_transaction"};

void require_version(Json transaction, BlockNumber version) {
  const BlockNumber given = position_at(transaction, "version");
  if (given == version) return;
  throw Refused(RefusalKind::wrong, fmt::format("it gave version {} in place of {}", given, version),
                version);
}

int64_t timestamp_us_of(Json transaction) {
  return text_at(transaction, "type") == "genesis_transaction" ? 0 : position_at(transaction, "timestamp");
}

/// PostgreSQL takes no NUL in jsonb, so it becomes U+FFFD, as in a parameter of a log.
std::string storable_json(Json value) {
  constexpr std::string_view nul = "\\u0000";
  constexpr std::string_view replacement = "\\ufffd";
  std::string text = simdjson::minify(value);
  for (size_t escape = text.find('\\'); escape != std::string::npos; escape = text.find('\\', escape + 2)) {
    if (text.compare(escape, nul.size(), nul) == 0) std::ranges::copy(replacement, &text[escape]);
  }
  return text;
}

}  // namespace

int64_t timestamp_s_of(Json transaction, BlockNumber version) {
  require_version(transaction, version);
  return timestamp_us_of(transaction) / us_per_second;
}

std::vector<MoveEvent> events_of(Json transaction, BlockNumber version, const MoveFilter& filter) {
  require_version(transaction, version);
  MoveEvent event{.version = version};
  if (!read_hex(text_at(transaction, "hash"), event.transaction_hash)) refuse_malformed("hash");
  const bool must_have_events =
      std::ranges::find(types_with_events, text_at(transaction, "type")) != types_with_events.end();
  std::vector<MoveEvent> events;
  if (!must_have_events && transaction["events"].error() == simdjson::NO_SUCH_FIELD) return events;
  for (const Json listed : list_in(member(transaction, "events"))) {
    event.type = long_type(text_at(listed, "type"));
    if (event.type.find('\0') != std::string::npos) refuse_malformed("type");
    event.handle = handle_of(listed);
    event.sequence_number = number_at(listed, "sequence_number");
    if (filter.matches(event)) events.emplace_back(event).data = storable_json(member(listed, "data"));
    ++event.index;
  }
  // A type that is yet to be invented may have no time, which matters only if it gives a row.
  for (MoveEvent& selected : events) selected.timestamp_us = timestamp_us_of(transaction);
  return events;
}

}  // namespace ethidx::aptos
