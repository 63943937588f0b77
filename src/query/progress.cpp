#include "progress.hpp"

#include <cmath>

#include "runs_sql.hpp"

namespace ethidx::query {
namespace {

// Rates and the highest block are read for each request, even while the coverage is cached.
constexpr std::string_view motion_sql = R"({},
recent AS (SELECT streams, is_new, greatest(sum(seconds) OVER run, 0.001) AS seconds,
                  greatest(sum(seconds) FILTER (WHERE is_new) OVER run, 0.001) AS new_seconds
           FROM run_samples, LATERAL (SELECT sampled_at > now() - interval '10 s' AS is_new) AS n
           WHERE sampled_at > now() - interval '1 min' AND run_id IN (SELECT id FROM live)
           WINDOW run AS (PARTITION BY run_id)),
rates AS (SELECT stream_id, task, sum(blocks / new_seconds) FILTER (WHERE is_new) AS new_blocks,
                 sum(rows / new_seconds) FILTER (WHERE is_new) AS new_rows,
                 sum(blocks / seconds) AS blocks, sum(rows / seconds) AS rows
          FROM recent, jsonb_to_recordset(streams) AS s (stream_id integer, task text, blocks bigint, rows bigint)
          GROUP BY 1, 2)
SELECT stream_id, task, new_blocks, new_rows, blocks, rows,
       (SELECT max(top) FROM stream_containment, LATERAL (
          SELECT least(to_block, upper(wanted) - 1) AS top FROM coverage c
          WHERE c.stream_id = outer_id AND c.task = t.task AND from_block < upper(wanted) ORDER BY from_block DESC LIMIT 1) AS c
        WHERE inner_id = t.stream_id AND top >= lower(wanted))
FROM stream_tasks t LEFT JOIN rates USING (stream_id, task) WHERE chain_id = ANY ($1))";

// What live runs want of each stream, by the least level that they accept. A run tries again the tasks that
// died before it started.
constexpr std::string_view jobs_sql = R"({}
SELECT inner_id, task, verification, is_dead, lower(part), upper(part) - 1
FROM ({}) AS j JOIN live ON live.id = run_id JOIN stream_containment ON outer_id = stream_id,
     LATERAL (SELECT coalesce(range_agg(int8range(from_block, to_block, '[]')), '{{}}') AS blocks FROM dead_tasks d
              WHERE (d.stream_id, d.task) = (j.stream_id, j.task) AND NOT requeued AND created_at >= started_at) AS dead,
     LATERAL (VALUES (false, j.blocks - dead.blocks), (true, j.blocks * dead.blocks)) AS parts (is_dead, blocks),
     unnest(parts.blocks) AS part
WHERE live.chain_id = ANY ($1))";

struct Rates {
  double blocks_per_second = 0;
  double rows_per_second = 0;
};

/// For each level, the blocks that are wanted at that level or a higher one.
using Demand = std::map<Verification, RangeSet>;

struct Motion {
  Rates of_ten_seconds;
  Rates of_a_minute;
  std::optional<BlockNumber> highest;
  Demand wanted;  ///< By live runs.
  Demand queued;  ///< The same, without their dead tasks.
};

/// By stream and task.
using Motions = std::map<std::pair<int64_t, std::string>, Motion>;

Motions read_motions(pg::Connection& db, const std::vector<ChainId>& chain_ids) {
  Motions motions;
  for (const pg::Row& row : db.query(fmt::format(motion_sql, with_live()), chain_ids)) {
    const auto rates_at = [&](int column) {
      return Rates{row.optional_real(column).value_or(0), row.optional_real(column + 1).value_or(0)};
    };
    motions[{row.integer(0), row.text(1)}] = {rates_at(2), rates_at(4), row.optional_integer(6)};
  }
  for (const pg::Row& row : db.query(fmt::format(jobs_sql, with_live(), live_jobs_sql), chain_ids)) {
    Motion& motion = motions[{row.integer(0), row.text(1)}];
    const BlockRange blocks{row.integer(4), row.integer(5)};
    for (const Verification level : verification_levels) {
      if (level > parse_verification(row.view(2))) continue;
      motion.wanted[level].add(blocks);
      if (!row.boolean(3)) motion.queued[level].add(blocks);
    }
  }
  return motions;
}

/// How many of the piece's blocks are wanted at a higher level than they have.
int64_t unmet(const Demand& demand, const StreamCoverage::Piece& piece) {
  const auto higher = piece.level ? demand.upper_bound(*piece.level) : demand.begin();
  return higher == demand.end() ? 0 : higher->second.within({piece.blocks}).block_count();
}

Progress progress_of(const StreamCoverage& coverage, const Motion& motion) {
  Progress progress{.covered = coverage.covered(), .missing = coverage.missing, .in_gaps = coverage.missing};
  for (const StreamCoverage::Piece& piece : coverage.pieces) {
    const int64_t of_runs = unmet(motion.wanted, {piece.blocks});
    const int64_t queued = unmet(motion.queued, piece);
    progress.of_runs += of_runs;
    progress.done += of_runs - unmet(motion.wanted, piece);
    progress.queued += queued;
    if (!piece.level) progress.in_gaps -= queued;
  }
  return progress;
}

StreamStatus stream_status(const ChainStatus& chain, const std::shared_ptr<const StreamCoverage>& coverage,
                           const Motion& motion) {
  Progress progress = progress_of(*coverage, motion);
  // At the head, ten seconds may hold no block.
  const bool is_at_head = chain.following && progress.queued <= chain.usual_lag() &&
                          chain.follower.value_or(FollowerReport{}).state != "stalled";
  const Rates& rates = is_at_head ? motion.of_a_minute : motion.of_ten_seconds;
  progress.blocks_per_second = rates.blocks_per_second;
  if (const auto goal = chain.target_block() ? chain.target_block() : chain.head_block)
    progress.lag = std::max<int64_t>(0, *goal - motion.highest.value_or(coverage->span().from - 1));
  return {coverage, progress, rates.rows_per_second, motion.highest};
}

void add_up_streams(ChainStatus& chain) {
  BlockNumber furthest = 0;
  for (const StreamStatus& stream : chain.streams) furthest = std::max(furthest, stream.coverage->span().to);
  Progress& total = chain.progress;
  for (const StreamStatus& stream : chain.streams) {
    total.covered += stream.progress.covered;
    total.missing += stream.progress.missing;
    total.of_runs += stream.progress.of_runs;
    total.done += stream.progress.done;
    total.queued += stream.progress.queued;
    total.in_gaps += stream.progress.in_gaps;
    total.blocks_per_second += stream.progress.blocks_per_second;
    // A stream that ends in the past is not behind the head.
    if (stream.coverage->span().to >= furthest - chain.usual_lag())
      total.lag = std::max(total.lag, stream.progress.lag);
    if (stream.coverage->task == "events") chain.events_per_second += stream.rows_per_second;
  }
}

}  // namespace

std::optional<int64_t> Progress::seconds_left() const {
  if (queued == 0) return 0;
  if (blocks_per_second <= 0) return std::nullopt;
  return std::llround(std::ceil(static_cast<double>(queued) / blocks_per_second));
}

void add_progress(pg::Connection& db, const std::shared_ptr<const Coverage>& coverage,
                  std::vector<ChainStatus>& chains) {
  std::vector<ChainId> chain_ids;
  std::ranges::transform(chains, std::back_inserter(chain_ids), &ChainStatus::chain_id);
  Motions motions = read_motions(db, chain_ids);
  for (ChainStatus& chain : chains) {
    for (const StreamCoverage& stream : *coverage) {
      if (stream.chain_id != chain.chain_id) continue;
      // The pointer shares the whole coverage, so that a stream's many pieces are not copied.
      chain.streams.push_back(
          stream_status(chain, {coverage, &stream}, motions[{stream.stream_id, stream.task}]));
    }
    add_up_streams(chain);
  }
}

}  // namespace ethidx::query
