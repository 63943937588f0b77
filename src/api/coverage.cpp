#include "coverage.hpp"

#include "ethidx/base/text.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

// A row takes about a microsecond to read, so reading takes about 2% of one core.
constexpr auto kept_for_each_row = 50us;
constexpr int64_t most_rows_read_each_time = 2000;

// Rows are merged before they are matched with streams, so that each is read once.
constexpr const char* pieces_sql = R"(
WITH own AS MATERIALIZED (
  SELECT stream_id, task, verification, confirmed, count(*) AS rows, range_agg(int8range(from_block, to_block, '[]')) AS blocks
  FROM coverage GROUP BY 1, 2, 3, 4),
counting AS (
  SELECT inner_id AS stream_id, task, range_agg(part) AS checked,
         range_agg(part) FILTER (WHERE verification >= 'bloom') AS bloom,
         range_agg(part) FILTER (WHERE verification = 'receipts') AS receipts,
         range_agg(part) FILTER (WHERE confirmed OR verification = 'receipts') AS confirmed
  FROM stream_containment JOIN own ON stream_id = outer_id, unnest(blocks) AS part GROUP BY 1, 2)
SELECT chain_id, stream_id, stream, task, lower(piece), upper(piece) - 1, level, (SELECT coalesce(sum(rows), 0) FROM own),
       unconfirmed
FROM stream_tasks LEFT JOIN counting USING (stream_id, task),
     LATERAL (VALUES (wanted - suspect)) AS w (sound),
     LATERAL (SELECT coalesce(sum(upper(part) - lower(part)), 0) AS unconfirmed
              FROM unnest(checked * sound - coalesce(confirmed, '{}')) AS part) AS u,
     LATERAL (VALUES (NULL, wanted - coalesce(checked * sound, '{}')), ('checked', checked * sound - coalesce(bloom, '{}')),
                     ('bloom', bloom * sound - coalesce(receipts, '{}')), ('receipts', receipts * sound)) AS named (level, blocks),
     unnest(blocks) AS piece
ORDER BY 1, 3, 2, 4, 5)";

void add_piece(std::vector<StreamCoverage>& streams, const pg::Row& row) {
  if (streams.empty() || streams.back().stream_id != row.integer(1) || streams.back().task != row.view(3))
    streams.push_back({row.integer(0), row.integer(1), row.text(2), row.text(3)});
  StreamCoverage& stream = streams.back();
  const StreamCoverage::Piece piece{{row.integer(4), row.integer(5)}, parse_verification(row.view(6))};
  stream.pieces.push_back(piece);
  stream.unconfirmed = row.integer(8);
  (piece.level ? stream.covered_at.at(static_cast<size_t>(*piece.level)) : stream.missing) +=
      piece.blocks.size();
  stream.gap_count += piece.level ? 0 : 1;
}

std::string range_members(BlockRange blocks) {
  return fmt::format(R"("from_block":{},"to_block":{})", blocks.from, blocks.to);
}

std::string segments_json(const StreamCoverage& stream, int64_t most) {
  const BlockRange span = stream.span();
  const int64_t count = std::min(most, span.size());
  const auto start_of = [&](int64_t index) {
    return span.from + span.size() / count * index + span.size() % count * index / count;
  };
  std::vector<std::string> segments;
  auto first = stream.pieces.begin();
  for (int64_t index = 0; index < count; ++index) {
    const BlockRange segment{start_of(index), start_of(index + 1) - 1};
    std::array<int64_t, verification_levels.size()> covered{};
    int64_t missing = 0;
    while (first->blocks.to < segment.from) ++first;
    for (auto piece = first; piece != stream.pieces.end() && piece->blocks.from <= segment.to; ++piece)
      (piece->level ? covered.at(static_cast<size_t>(*piece->level)) : missing) +=
          piece->blocks.within(segment).size();
    segments.push_back(fmt::format(R"({{{},"checked":{},"bloom":{},"receipts":{},"missing":{}}})",
                                   range_members(segment), covered[0], covered[1], covered[2], missing));
  }
  return join(segments, ",");
}

std::string stream_json(const StreamCoverage& stream, int64_t segments, size_t limit) {
  std::vector<std::string> ranges;
  std::vector<std::string> gaps;
  for (const auto& [blocks, level] : stream.pieces) {
    if (level && ranges.size() < limit)
      ranges.push_back(
          fmt::format(R"({{{},"verification":"{}"}})", range_members(blocks), to_string(*level)));
    if (!level && gaps.size() < limit) gaps.push_back("{" + range_members(blocks) + "}");
  }
  return fmt::format(R"({{"chain_id":{},"stream_id":{},"name":{},"task":"{}",{},"segments":[{}],)"
                     R"("ranges":[{}],"range_count":{},"gaps":[{}],"gap_count":{}}})",
                     stream.chain_id, stream.stream_id, json_string(stream.name), stream.task,
                     range_members(stream.span()), segments_json(stream, segments), join(ranges, ","),
                     std::ssize(stream.pieces) - stream.gap_count, join(gaps, ","), stream.gap_count);
}

}  // namespace

CoverageCache::Streams CoverageCache::get(pg::Connection& db) {
  Kept kept = kept_.copy();
  if (Clock::now() < kept.until) return kept.streams;
  // One request reads a large table again, and the others go on with what is kept.
  const std::unique_lock turn(reading_, std::try_to_lock);
  if (!turn && kept.streams) return kept.streams;

  db.script("SET LOCAL statement_timeout = '9s'; SET LOCAL work_mem = '64MB'");
  const pg::Result pieces = db.query(pieces_sql);
  const auto streams = std::make_shared<std::vector<StreamCoverage>>();
  for (const pg::Row& row : pieces) add_piece(*streams, row);
  const int64_t rows = pieces.empty() ? 0 : pieces.front().integer(7) + std::ssize(pieces);
  *kept_.lock() =
      rows > most_rows_read_each_time ? Kept{streams, Clock::now() + rows * kept_for_each_row} : Kept{};
  return streams;
}

net::ServerReply get_coverage(const Call& call) {
  const auto chain = call.chain();
  const auto name = call.parameters.text("stream");
  const auto task = call.parameters.choice("task", {"events", "transactions"});
  const int64_t segments = call.parameters.number("segments", 1, 1000).value_or(200);
  const auto limit = static_cast<size_t>(call.parameters.limit());
  const CoverageCache::Streams all = call.coverage.get(call.db);
  std::vector<std::string> streams;
  for (const StreamCoverage& one : *all) {
    if (chain.value_or(one.chain_id) == one.chain_id && name.value_or(one.name) == one.name &&
        task.value_or(one.task) == one.task)
      streams.push_back(stream_json(one, segments, limit));
  }
  if (name && streams.empty())
    throw Problem(not_found, "no stream '{}' wants such blocks", printable(*name, 80));
  return json_reply(R"({"streams":[)" + join(streams, ",") + "]}");
}

}  // namespace ethidx::api
