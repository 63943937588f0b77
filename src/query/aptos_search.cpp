#include "ethidx/query/aptos_search.hpp"

namespace ethidx::query {
namespace {

constexpr int64_t most_rows_in_a_search = 20'000;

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
SELECT json_build_object('chain_id', $1::bigint, 'events', coalesce(json_agg(json_build_object(
  'chain_id', chain_id, 'version', version, 'event_index', event_index, 'block_timestamp', block_timestamp,
  'transaction_hash', transaction_hash, 'type', type, 'account_address', account_address,
  'creation_number', creation_number, 'sequence_number', sequence_number,
  'data', CASE WHEN bytes <= 16384 THEN data END, 'data_bytes', bytes) ORDER BY turn), '[]'),
  'next', $4::text, 'note', $5::text)
FROM unnest($2::bigint[], $3::bigint[]) WITH ORDINALITY AS keys (version, event_index, turn)
     JOIN aptos_events USING (version, event_index), LATERAL octet_length(data::text) AS bytes
WHERE chain_id = $1)";

}  // namespace

std::string search_aptos_events(pg::Connection& db, const AptosSearch& search) {
  const BlockRange versions = search.versions;
  std::optional<std::string> event = search.event;
  const std::optional<std::string> type = event && event->starts_with("0x") ? event : std::nullopt;
  if (type && !type->ends_with('>')) event.reset();
  const int64_t most_read = search.account || event ? most_rows_in_a_search : search.limit + 1;

  AptosKey place =
      search.after.value_or(search.descending ? AptosKey{versions.to + 1, 0} : AptosKey{versions.from, -1});
  const pg::Result read = db.query(
      fmt::format(keys_sql, search.descending ? "<" : ">", search.descending ? "DESC" : "ASC", place.first),
      search.chain_id, versions.from, versions.to, place.second, search.transaction, type, search.account,
      event, most_read);
  std::vector<int64_t> found_versions;
  std::vector<int64_t> found_indexes;
  bool is_full = false;
  for (const pg::Row& row : read) {
    is_full = row.boolean(2) && std::ssize(found_versions) == search.limit;
    if (is_full) break;
    place = {row.integer(0), row.integer(1)};
    if (!row.boolean(2)) continue;
    found_versions.push_back(place.first);
    found_indexes.push_back(place.second);
  }
  const bool stopped_early = !is_full && std::ssize(read) == most_read;
  const std::string note = fmt::format(
      "The search stopped at version {}. Go on from there, or give the event's whole type.", place.first);
  const std::string next = fmt::format("{}.{}", place.first, place.second);
  return db
      .query(aptos_rows_sql, search.chain_id, found_versions, found_indexes,
             is_full || stopped_early ? std::optional(next) : std::nullopt,
             stopped_early ? std::optional(note) : std::nullopt)
      .front()
      .text(0);
}

}  // namespace ethidx::query
