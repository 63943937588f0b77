#include "aptos_events.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::api {
namespace {

constexpr int64_t most_rows_in_a_search = 20'000;
constexpr size_t address_digits = 64;

// $5 and $6 have an index; the rest of the search is tried on the rows that are read.
constexpr std::string_view keys_sql = R"(
SELECT version, event_index,
       ($7::text IS NULL OR aptos_addr($7) IN (account_address, split_part(type, ':', 1)))
         AND ($8::text IS NULL OR type = aptos_type($8)
              OR right(lower(split_part(type, '<', 1)), length($8) + 2) = '::' || lower($8))
FROM aptos_events
WHERE chain_id = $1 AND version BETWEEN $2 AND $3 AND (version, event_index) {0} ({2}, $4)
  AND ($5::text IS NULL OR transaction_hash = $5)
  AND ($6::text IS NULL OR split_part(type, '<', 1) = split_part(aptos_type($6), '<', 1))
ORDER BY version {1}, event_index {1} LIMIT $9)";

constexpr const char* aptos_rows_sql = R"(
SELECT coalesce(json_agg(json_build_object(
  'chain_id', chain_id, 'version', version, 'event_index', event_index, 'block_timestamp', block_timestamp,
  'transaction_hash', transaction_hash, 'type', type, 'account_address', account_address,
  'creation_number', creation_number, 'sequence_number', sequence_number,
  'data', CASE WHEN bytes <= 16384 THEN data END, 'data_bytes', bytes) ORDER BY turn), '[]')
FROM unnest($2::bigint[], $3::bigint[]) WITH ORDINALITY AS keys (version, event_index, turn)
     JOIN aptos_events USING (version, event_index), LATERAL octet_length(data::text) AS bytes
WHERE chain_id = $1)";

using Key = std::pair<BlockNumber, int64_t>;

std::optional<std::string> hex_parameter(const Parameters& given, const std::string& name,
                                         size_t least_digits) {
  const std::optional<std::string> text = given.text(name);
  if (!text) return std::nullopt;
  const std::string digits = to_lower(*text).substr(to_lower(*text).starts_with("0x") ? 2 : 0);
  if (digits.size() < least_digits || digits.size() > address_digits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Problem(bad_request, "`{}` must be 0x and {}{} hex digits", name,
                  least_digits < address_digits ? "up to " : "", address_digits);
  }
  return "0x" + digits;
}

Key start_of(const Parameters& given, BlockRange versions) {
  const std::optional<std::string> cursor = given.text("cursor");
  if (!cursor) return given.descending() ? Key{versions.to + 1, 0} : Key{versions.from, -1};
  const std::vector<std::string_view> parts = split(*cursor, '.');
  const std::optional<int64_t> version = parse_integer(parts.front());
  const std::optional<int64_t> index = parse_integer(parts.back());
  if (parts.size() != 2 || !version || !index)
    throw Problem(bad_request, "`cursor` must be the `next` of an earlier page");
  return {*version, *index};
}

}  // namespace

net::ServerReply get_aptos_events(const Call& call, ChainId chain_id, BlockRange versions) {
  const Parameters& given = call.parameters;
  const std::optional<std::string> contract = hex_parameter(given, "contract", 1);
  std::optional<std::string> event = given.text("event");
  const std::optional<std::string> type = event && event->starts_with("0x") ? event : std::nullopt;
  if (type && !type->ends_with('>')) event.reset();
  const int64_t limit = given.limit(50);
  const int64_t most_read = contract || event ? most_rows_in_a_search : limit + 1;
  const bool descending = given.descending();

  Key place = start_of(given, versions);
  const pg::Result read =
      call.db.query(fmt::format(keys_sql, descending ? "<" : ">", descending ? "DESC" : "ASC", place.first),
                    chain_id, versions.from, versions.to, place.second,
                    hex_parameter(given, "transaction", address_digits), type, contract, event, most_read);
  std::vector<int64_t> found_versions;
  std::vector<int64_t> found_indexes;
  bool is_full = false;
  for (const pg::Row& row : read) {
    is_full = row.boolean(2) && std::ssize(found_versions) == limit;
    if (is_full) break;
    place = {row.integer(0), row.integer(1)};
    if (!row.boolean(2)) continue;
    found_versions.push_back(place.first);
    found_indexes.push_back(place.second);
  }
  const bool stopped_early = !is_full && std::ssize(read) == most_read;
  const std::string note = fmt::format(
      "The search stopped at version {}. Go on from there, or give the event's whole type.", place.first);
  return json_reply(
      fmt::format(R"({{"chain_id":{},"events":{},"next":{},"note":{}}})", chain_id,
                  call.select(aptos_rows_sql, chain_id, found_versions, found_indexes),
                  is_full || stopped_early ? fmt::format(R"("{}.{}")", place.first, place.second) : "null",
                  stopped_early ? json_string(note) : "null"));
}

}  // namespace ethidx::api
