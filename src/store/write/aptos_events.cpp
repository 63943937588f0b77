#include "ethidx/store/write/aptos_events.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/coverage/coverage.hpp"

namespace ethidx::store {
namespace {

constexpr int16_t aptos_column_count = 10;
constexpr const char* copy_target =
    "aptos_events (chain_id, version, event_index, block_timestamp, transaction_hash, type, account_address, "
    "creation_number, sequence_number, data)";

void add_row(pg::CopyBuffer& rows, ChainId chain_id, const MoveEvent& event) {
  constexpr int64_t postgres_epoch_us = 946'684'800'000'000;
  constexpr char jsonb_version = 1;
  rows.begin_row(aptos_column_count);
  rows.bigint(chain_id);
  rows.bigint(event.version);
  rows.bigint(event.index);
  rows.bigint(event.timestamp_us - postgres_epoch_us);
  rows.hex(event.transaction_hash);
  rows.text(event.type);
  rows.text(event.handle.address);
  rows.bigint(event.handle.creation_number);
  rows.bigint(event.sequence_number);
  rows.text(jsonb_version + event.data);
}

std::string quoted_list(const std::set<std::string, std::less<>>& values) {
  std::vector<std::string> quoted;
  std::ranges::transform(values, std::back_inserter(quoted), pg::quote_literal);
  return join(quoted, ", ");
}

std::set<int64_t> digests(const pg::Result& rows) {
  std::set<int64_t> values;
  for (const pg::Row& row : rows) values.insert(row.integer(0));
  return values;
}

}  // namespace

std::string selected_aptos_events(ChainId chain_id, const MoveFilter& filter, BlockRange versions) {
  std::string sql =
      fmt::format("chain_id = {} AND version BETWEEN {} AND {}", chain_id, versions.from, versions.to);
  if (!filter.types.empty()) {
    const bool has_arguments =
        std::ranges::any_of(filter.types, [](const std::string& type) { return type.ends_with('>'); });
    sql += fmt::format(" AND (split_part(type, '<', 1) IN ({0}) OR {1} AND type IN ({0}))",
                       quoted_list(filter.types), has_arguments);
  }
  if (!filter.addresses.empty())
    sql += fmt::format(" AND split_part(type, ':', 1) IN ({})", quoted_list(filter.addresses));
  if (const std::optional<Handle>& handle = filter.handle) {
    sql += fmt::format(" AND account_address = {} AND creation_number = {} AND sequence_number >= {}",
                       pg::quote_literal(handle->id.address), handle->id.creation_number,
                       handle->first_sequence_number);
  }
  return sql;
}

WrittenRows write_aptos_events(pg::Connection& db, const Stream& stream, const std::vector<MoveEvent>& events,
                               const RangeSet& fresh) {
  constexpr std::string_view digest = R"(hashtextextended(e::text COLLATE "C", 0))";
  WrittenRows written;
  for (const BlockRange versions : fresh.ranges()) {
    const std::string own = selected_aptos_events(stream.chain_id, stream.filter.move, versions);
    const std::set<int64_t> before =
        digests(db.query(fmt::format("DELETE FROM aptos_events e WHERE {} RETURNING {}", own, digest)));
    pg::CopyBuffer rows;
    for (const MoveEvent& event : events) {
      if (!versions.contains(event.version)) continue;
      add_row(rows, stream.chain_id, event);
      ++written.rows;
    }
    if (!rows.view().empty()) db.copy(copy_target, std::array{rows.view()});
    if (before.empty()) continue;

    // Streams that overlap write the same rows again, which is no change to tell anyone of.
    const std::set<int64_t> after =
        digests(db.query(fmt::format("SELECT {} FROM aptos_events e WHERE {}", digest, own)));
    const bool was_covered = !coverage_within(db, stream.chain_id, TaskCode::events, versions).empty();
    if (!was_covered || !std::ranges::includes(after, before)) written.replaced.add(versions);
  }
  return written;
}

void remove_aptos_events(pg::Connection& db, ChainId chain_id, BlockRange versions) {
  db.query("DELETE FROM aptos_events WHERE " + selected_aptos_events(chain_id, {}, versions));
}

std::optional<BlockNumber> stored_version_of(pg::Connection& db, ChainId chain_id, const HandleId& handle,
                                             int64_t sequence_number) {
  const pg::Result found =
      db.query(R"(SELECT version FROM aptos_events WHERE chain_id = $1 AND account_address = $2
                                     AND creation_number = $3 AND sequence_number = $4)",
               chain_id, handle.address, handle.creation_number, sequence_number);
  return found.empty() ? std::nullopt : found.front().optional_integer(0);
}

std::optional<StoredEvent> last_event_before(pg::Connection& db, const Stream& stream, BlockNumber version) {
  // The subquery is asked for one row at a time, where a join would read all the stream's coverage.
  const pg::Result last =
      db.query(fmt::format(R"(
      SELECT version, sequence_number FROM aptos_events
      WHERE {} AND (SELECT true FROM stream_coverage WHERE stream_id = $1 AND blocks @> version LIMIT 1)
      ORDER BY version DESC, sequence_number DESC LIMIT 1)",
                           selected_aptos_events(stream.chain_id, stream.filter.move, {0, version - 1})),
               stream.id);
  if (last.empty()) return std::nullopt;
  return StoredEvent{last.front().integer(0), last.front().integer(1)};
}

}  // namespace ethidx::store
