#include "ethidx/query/coverage.hpp"

#include <numeric>

namespace ethidx::query {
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

void add_piece(Coverage& streams, const pg::Row& row) {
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

pg::Result read_pieces(pg::Connection& db) {
  db.script("SET LOCAL work_mem = '64MB'");
  return db.query(pieces_sql);
}

Coverage coverage_in(const pg::Result& pieces) {
  Coverage streams;
  for (const pg::Row& row : pieces) add_piece(streams, row);
  return streams;
}

}  // namespace

int64_t StreamCoverage::covered() const {
  return std::reduce(covered_at.begin(), covered_at.end());
}

StreamCoverage::Trust StreamCoverage::trust() const {
  const int64_t proved = covered_at.at(static_cast<size_t>(Verification::receipts));
  return {proved, covered() - proved - unconfirmed, unconfirmed};
}

StreamCoverage::Ranges StreamCoverage::ranges() const {
  Ranges all;
  for (const auto& [blocks, level] : pieces) {
    all.wanted.add(blocks);
    (level ? all.covered : all.gaps).add(blocks);
  }
  return all;
}

std::vector<StreamCoverage::Segment> StreamCoverage::segments(int64_t most) const {
  const BlockRange whole = span();
  const int64_t count = std::min(most, whole.size());
  const auto start_of = [&](int64_t index) {
    return whole.from + whole.size() / count * index + whole.size() % count * index / count;
  };
  std::vector<Segment> parts;
  auto first = pieces.begin();
  for (int64_t index = 0; index < count; ++index) {
    Segment& segment = parts.emplace_back(Segment{{start_of(index), start_of(index + 1) - 1}});
    while (first->blocks.to < segment.blocks.from) ++first;
    for (auto piece = first; piece != pieces.end() && piece->blocks.from <= segment.blocks.to; ++piece)
      (piece->level ? segment.covered_at.at(static_cast<size_t>(*piece->level)) : segment.missing) +=
          piece->blocks.within(segment.blocks).size();
  }
  return parts;
}

Coverage read_coverage(pg::Connection& db) {
  return coverage_in(read_pieces(db));
}

CoverageCache::Streams CoverageCache::get(pg::Connection& db) {
  Kept kept = kept_.copy();
  if (Clock::now() < kept.until) return kept.streams;
  // One request reads a large table again, and the others go on with what is kept.
  const std::unique_lock turn(reading_, std::try_to_lock);
  if (!turn && kept.streams) return kept.streams;

  db.script("SET LOCAL statement_timeout = '9s'");
  const pg::Result pieces = read_pieces(db);
  const auto streams = std::make_shared<const Coverage>(coverage_in(pieces));
  const int64_t rows = pieces.empty() ? 0 : pieces.front().integer(7) + std::ssize(pieces);
  *kept_.lock() =
      rows > most_rows_read_each_time ? Kept{streams, Clock::now() + rows * kept_for_each_row} : Kept{};
  return streams;
}

}  // namespace ethidx::query
