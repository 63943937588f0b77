#include "status.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <numeric>

#include "coverage.hpp"
#include "ethidx/store/telemetry/status.hpp"

namespace ethidx::api {
namespace {

namespace json = boost::json;

// What a follower last said stands until another run starts. A run that is building indexes stores nothing,
// and is not stalled for that.
constexpr std::string_view chains_sql = R"({},
endpoints AS (SELECT chain_id, active, state FROM ({}) AS e)
SELECT coalesce(json_agg(c ORDER BY chain_id), '[]') FROM (
  SELECT chains.chain_id, name, kind, head_block, finalized_block, block_time_ms, head_seen_at, following,
         CASE WHEN following THEN target_block END AS target_block,
         NOT following AND is_last_word AS follower_left,
         CASE WHEN following OR is_last_word AND follow_state = 'forked' THEN follow_state END AS follow_state,
         follow_reason, to_json(last_run) AS last_run, (SELECT count(*) FROM live WHERE live.chain_id = chains.chain_id AND plans) AS live_runs,
         CASE WHEN EXISTS (SELECT FROM live WHERE live.chain_id = chains.chain_id AND plans AND started_at < now() - interval '1 min')
              THEN NOT EXISTS (SELECT FROM run_samples s WHERE s.chain_id = chains.chain_id AND blocks > 0
                                 AND sampled_at > now() - interval '1 min')
               AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'relation' AND mode = 'ShareLock' AND granted
                                 AND relation IN (SELECT relid FROM pg_partition_tree('events')
                                                  UNION SELECT relid FROM pg_partition_tree('transactions')))
              ELSE false END AS is_silent,
         (SELECT json_build_object(
                   'active', count(*) FILTER (WHERE status = 'processing' AND run_id = ANY (live_ids)),
                   'failed', coalesce(sum(executions) FILTER (WHERE status = 'failed'
                                        OR status = 'processing' AND run_id <> ALL (live_ids)), 0),
                   'completed', coalesce(sum(executions) FILTER (WHERE status = 'completed'), 0))
          FROM consumer_metrics WHERE run_id = ANY (coalesce(nullif(live_ids, '{{}}'), ARRAY[last_run.id]))) AS workers,
         (SELECT json_build_object('total', count(*), 'active', count(*) FILTER (WHERE active),
                                   'ready', count(*) FILTER (WHERE state = 'ready'),
                                   'quarantined', count(*) FILTER (WHERE state = 'quarantined'))
          FROM endpoints e WHERE e.chain_id = chains.chain_id) AS endpoints,
         {} AS projections, dead.*
  FROM chains
  LEFT JOIN LATERAL ({} WHERE chain_id = chains.chain_id AND plans ORDER BY id DESC LIMIT 1) AS last_run ON true,
  LATERAL (SELECT ARRAY(SELECT id FROM live WHERE live.chain_id = chains.chain_id) AS live_ids OFFSET 0) AS l,
  LATERAL (SELECT follower_is_alive(chains) AS following,
                  coalesce(followed_at >= coalesce(last_run.started_at, '-infinity'), false) AS is_last_word) AS f,
  LATERAL (SELECT count(*) AS dead_tasks, coalesce(sum(to_block - from_block + 1), 0) AS dead_blocks
           FROM dead_tasks d WHERE d.chain_id = chains.chain_id) AS dead
  WHERE $1::bigint IS NULL OR chains.chain_id = $1) AS c)";

// These are read each time, even while the coverage is kept.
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
FROM stream_tasks t LEFT JOIN rates USING (stream_id, task) WHERE $1::bigint IS NULL OR chain_id = $1)";

struct Rates {
  double blocks_per_second = 0;
  double rows_per_second = 0;
};

struct Motion {
  Rates of_ten_seconds;
  Rates of_a_minute;
  std::optional<BlockNumber> highest;
};

using Motions = std::map<std::pair<int64_t, std::string>, Motion>;

Motions read_motions(const Call& call, std::optional<ChainId> chain) {
  Motions motions;
  for (const pg::Row& row : call.db.query(fmt::format(motion_sql, with_live()), chain)) {
    const auto rates_at = [&](int column) {
      return Rates{row.optional_real(column).value_or(0), row.optional_real(column + 1).value_or(0)};
    };
    motions[{row.integer(0), row.text(1)}] = {rates_at(2), rates_at(4), row.optional_integer(6)};
  }
  return motions;
}

template <class Value>
json::value or_null(const std::optional<Value>& value) {
  return value ? json::value(*value) : json::value();
}

json::value take(json::object& object, std::string_view key) {
  json::value value = object.at(key);
  object.erase(key);
  return value;
}

/// The figures that a chain and its streams share.
struct Progress {
  int64_t covered = 0;
  int64_t missing = 0;
  double blocks_per_second = 0;
  std::optional<int64_t> lag;

  void write(json::object& object) const {
    object["wanted_blocks"] = covered + missing;
    object["covered_blocks"] = covered;
    object["missing_blocks"] = missing;
    object["blocks_per_second"] = blocks_per_second;
    object["lag_blocks"] = or_null(lag);
    json::value& seconds_left = object["seconds_left"];
    if (missing == 0) seconds_left = 0;
    if (missing > 0 && blocks_per_second > 0)
      seconds_left = std::llround(std::ceil(static_cast<double>(missing) / blocks_per_second));
  }
};

json::object describe(const StreamCoverage& stream, const Motion& motion, const Rates& rates,
                      const Progress& progress) {
  json::object levels;
  for (const Verification level : verification_levels)
    levels[to_string(level)] = stream.covered_at.at(static_cast<size_t>(level));
  const int64_t proved = levels.at("receipts").as_int64();
  const json::object trust{{"proved", proved},
                           {"confirmed", progress.covered - proved - stream.unconfirmed},
                           {"unconfirmed", stream.unconfirmed}};
  json::object object{{"stream_id", stream.stream_id},
                      {"name", stream.name},
                      {"task", stream.task},
                      {"from_block", stream.span().from},
                      {"to_block", stream.span().to},
                      {"gap_count", stream.gap_count},
                      {"verification", levels},
                      {"trust", trust},
                      {"highest_block", or_null(motion.highest)},
                      {"rows_per_second", rates.rows_per_second}};
  progress.write(object);
  return object;
}

void add_streams(json::object& chain, const std::vector<StreamCoverage>& all, Motions& motions) {
  const ChainId chain_id = chain.at("chain_id").as_int64();
  const json::value goal = chain.at(chain.at("target_block").is_null() ? "head_block" : "target_block");
  BlockNumber furthest = 0;
  for (const StreamCoverage& stream : all)
    furthest = std::max(furthest, stream.chain_id == chain_id ? stream.span().to : 0);

  json::array streams;
  Progress total;
  double events_per_second = 0;
  for (const StreamCoverage& stream : all) {
    if (stream.chain_id != chain_id) continue;
    const Motion& motion = motions[{stream.stream_id, stream.task}];
    // At the head, ten seconds may hold no block.
    const bool is_at_head = chain.at("following").as_bool() && stream.missing <= usual_lag(chain);
    const Rates& rates = is_at_head ? motion.of_a_minute : motion.of_ten_seconds;
    Progress own{std::reduce(stream.covered_at.begin(), stream.covered_at.end()), stream.missing,
                 rates.blocks_per_second};
    if (!goal.is_null())
      own.lag = std::max<int64_t>(0, goal.as_int64() - motion.highest.value_or(stream.span().from - 1));
    streams.push_back(describe(stream, motion, rates, own));
    total.covered += own.covered;
    total.missing += own.missing;
    total.blocks_per_second += own.blocks_per_second;
    // A stream that ends in the past is not behind the head.
    if (stream.span().to >= furthest - usual_lag(chain)) total.lag = std::max(total.lag, own.lag);
    events_per_second += stream.task == "events" ? rates.rows_per_second : 0;
  }
  total.write(chain);
  chain["events_per_second"] = events_per_second;
  chain["streams"] = std::move(streams);
}

void add_state(json::object& chain) {
  const json::value follow_state = take(chain, "follow_state");
  const json::value follow_reason = take(chain, "follow_reason");
  const bool is_silent = take(chain, "is_silent").as_bool();
  const int64_t dead_blocks = take(chain, "dead_blocks").as_int64();
  const int64_t backlog = chain.at("missing_blocks").as_int64() - dead_blocks;
  const auto set = [&](const json::value& state, const json::value& reason = {}) {
    chain["state"] = state;
    chain["reason"] = reason;
  };
  if (follow_state == "stalled" || follow_state == "forked") return set(follow_state, follow_reason);
  if (chain.at("following").as_bool()) return set(backlog > usual_lag(chain) ? "backfilling" : "following");
  if (chain.at("live_runs") == 0) return set("idle");
  if (is_silent && backlog > 0) return set("stalled", "nothing has been stored for a minute");
  set("backfilling");
}

}  // namespace

int64_t usual_lag(const json::object& chain) {
  constexpr int64_t least = 5;
  const json::value& measured = chain.at("block_time_ms");
  const Duration block_time = measured.is_null() ? chain_with_id(chain.at("chain_id").as_int64()).block_time
                                                 : std::chrono::milliseconds(measured.as_int64());
  return std::max(least, 1min / (block_time > 0s ? block_time : 1s));
}

json::value status_of(const Call& call) {
  const auto chosen = call.chain();
  json::value chains = json::parse(call.select(
      fmt::format(chains_sql, with_live(), endpoints_sql, store::projections_json(), runs_sql), chosen));
  Motions motions = read_motions(call, chosen);
  const CoverageCache::Streams coverage = call.coverage.get(call.db);
  for (json::value& chain : chains.as_array()) {
    add_streams(chain.as_object(), *coverage, motions);
    add_state(chain.as_object());
  }
  const pg::Result place = call.db.query("SELECT current_schema, to_json(now()) #>> '{}'");
  return {{"version", call.options.version},
          {"schema", place.front().view(0)},
          {"now", place.front().view(1)},
          {"chains", std::move(chains)}};
}

net::ServerReply get_status(const Call& call) {
  return json_reply(json::serialize(status_of(call)));
}

}  // namespace ethidx::api
