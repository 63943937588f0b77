#include "ethidx/datasets/aptos_events.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/pg/copy_buffer.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/store/write/chunk.hpp"

namespace ethidx::datasets {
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

struct MoveEventRows final : store::EncodedRows {
  [[nodiscard]] size_t byte_count() const override {
    size_t bytes = 0;
    for (const MoveEvent& event : events) bytes += sizeof event + event.type.size() + event.data.size();
    return bytes;
  }

  std::vector<MoveEvent> events;
};

void replace_move_events(pg::Connection& db, store::Replacement& part) {
  const Stream& stream = *part.chunk->stream;
  const std::vector<MoveEvent>& events = store::rows_of<MoveEventRows>(*part.chunk).events;
  constexpr std::string_view digest = R"(hashtextextended(e::text COLLATE "C", 0))";
  RangeSet replaced;
  for (const BlockRange versions : part.fresh.ranges()) {
    const std::string own = selected_aptos_events(stream.chain_id, stream.filter.move, versions);
    const std::set<int64_t> before =
        digests(db.query(fmt::format("DELETE FROM aptos_events e WHERE {} RETURNING {}", own, digest)));
    pg::CopyBuffer rows;
    for (const MoveEvent& event : events) {
      if (!versions.contains(event.version)) continue;
      add_row(rows, stream.chain_id, event);
      ++part.rows;
    }
    if (!rows.view().empty()) db.copy(copy_target, std::array{rows.view()});
    if (before.empty()) continue;

    // Streams that overlap write the same rows again, which is no change to tell anyone of.
    const std::set<int64_t> after =
        digests(db.query(fmt::format("SELECT {} FROM aptos_events e WHERE {}", digest, own)));
    const bool was_covered = !store::coverage_within(db, stream.chain_id, TaskCode::events, versions).empty();
    if (!was_covered || !std::ranges::includes(after, before)) replaced.add(versions);
  }
  if (part.rows > 0) replaced.add(part.once_stored(db));
  if (!replaced.empty()) part.rewrite.repaired[store::Rewrite::every_stream] = replaced.span();
}

class AptosEvents final : public store::Dataset {
 public:
  AptosEvents()
      : Dataset({.task = TaskCode::events,
                 .name = "aptos_events",
                 .row_noun = "event",
                 .height_column = "version",
                 .order = "version, event_index",

                 .is_partitioned = false,
                 .has_microseconds = true,
                 .strongest_by_default = Verification::checked}) {}

  [[nodiscard]] std::unique_ptr<store::EncodedRows> encode(
      ChainId /*chain_id*/, Fetched fetched, const store::RowDecoder& /*decoder*/) const override {
    auto rows = std::make_unique<MoveEventRows>();
    rows->events = std::move(fetched.move_events);
    for (const MoveEvent& event : rows->events) ++rows->event_counts[std::string(event.name())];
    return rows;
  }

  void replace(pg::Connection& db, const Chain& /*chain*/, std::span<store::Replacement> parts,
               std::span<const store::Partition> /*partitions*/) const override {
    for (store::Replacement& part : parts) replace_move_events(db, part);
  }

  void remove(pg::Connection& db, const Chain& chain, BlockRange versions,
              bool /*may_truncate*/) const override {
    db.query("DELETE FROM aptos_events WHERE " + selected_aptos_events(chain.id, {}, versions));
  }

  [[nodiscard]] Fetched stored_answer(pg::Connection& /*db*/, const Stream& /*stream*/,
                                      const RangeSet& /*blocks*/) const override {
    throw Error("Aptos events are not cross-checked, since nothing could settle a difference");
  }

  [[nodiscard]] std::string selected_rows(pg::Connection& /*db*/, const store::Selection& selection,
                                          BlockRange versions) const override {
    return selected_aptos_events(selection.chain_id, selection.filter.move, versions);
  }
};

}  // namespace

std::unique_ptr<store::Dataset> make_aptos_events() {
  return std::make_unique<AptosEvents>();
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

}  // namespace ethidx::datasets
