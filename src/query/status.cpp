#include "ethidx/query/status.hpp"

#include "ethidx/base/text.hpp"
#include "progress.hpp"
#include "runs_sql.hpp"

namespace ethidx::query {
namespace {

// A run that is building an index stores nothing, and is not stalled for that. A build holds a ShareLock.
constexpr std::string_view chains_sql = R"({0}
SELECT chains.chain_id, name, kind, head_block, finalized_block, block_time_ms, to_json(head_seen_at) #>> '{{}}', following,
       NOT following AND coalesce(followed_at >= coalesce(run.started_at, '-infinity'), false),
       (SELECT count(*) FROM live WHERE live.chain_id = chains.chain_id AND plans), dead.tasks,
       workers.active, workers.failed, workers.completed,
       follow_state, follow_reason, target_block, to_json(followed_at) #>> '{{}}',
       run.id, run.status, run.blocks, run.events, run.failed_workers, run.blocks_per_second,
       to_json(run.started_at) #>> '{{}}', to_json(run.ended_at) #>> '{{}}', run.duration_seconds,
       CASE WHEN EXISTS (SELECT FROM live WHERE live.chain_id = chains.chain_id AND plans AND started_at < now() - interval '1 min')
            THEN NOT EXISTS (SELECT FROM run_samples s WHERE s.chain_id = chains.chain_id AND blocks > 0
                               AND sampled_at > now() - interval '1 min')
             AND NOT EXISTS (SELECT FROM pg_locks JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
                             WHERE mode = 'ShareLock' AND granted AND nspname = current_schema)
            ELSE false END
FROM chains
LEFT JOIN LATERAL ({1} WHERE chain_id = chains.chain_id AND plans ORDER BY id DESC LIMIT 1) AS run ON true,
LATERAL (SELECT follower_is_alive(chains) AS following) AS f,
LATERAL (SELECT ARRAY(SELECT id FROM live WHERE live.chain_id = chains.chain_id) AS live_ids OFFSET 0) AS l,
LATERAL (SELECT count(*) FILTER (WHERE status = 'processing' AND run_id = ANY (live_ids)) AS active,
                coalesce(sum(executions) FILTER (WHERE status = 'failed'
                                                    OR status = 'processing' AND run_id <> ALL (live_ids)), 0) AS failed,
                coalesce(sum(executions) FILTER (WHERE status = 'completed'), 0) AS completed
         FROM consumer_metrics WHERE run_id = ANY (coalesce(nullif(live_ids, '{{}}'), ARRAY[run.id]))) AS workers,
LATERAL (SELECT count(*) AS tasks FROM dead_tasks d WHERE d.chain_id = chains.chain_id) AS dead
WHERE $1::bigint IS NULL OR chains.chain_id = $1 ORDER BY 1)";

ChainStatus chain_in(const pg::Row& row) {
  ChainStatus chain{
      .chain_id = row.integer(0),
      .name = row.text(1),
      .kind = row.text(2),
      .head_block = row.optional_integer(3),
      .finalized_block = row.optional_integer(4),
      .block_time_ms = row.optional_integer(5),
      .head_seen_at = row.optional_text(6),
      .following = row.boolean(7),
      .follower_left = row.boolean(8),
      .live_runs = row.integer(9),
      .dead_tasks = row.integer(10),
      .workers = {.active = row.integer(11), .failed = row.integer(12), .completed = row.integer(13)}};
  if (!row.is_null(14)) {
    FollowerReport report{.state = row.text(14),
                          .reason = row.optional_text(15),
                          .target_block = row.optional_integer(16),
                          .seen_at = row.optional_text(17)};
    if (!chain.following && (report.state == "following" || report.state == "stalled")) {
      report.state = "stopped";
      report.reason = "it has not been heard from";
    }
    chain.follower = std::move(report);
  }
  if (!row.is_null(18))
    chain.last_run = RunStatus{.id = row.integer(18),
                               .status = row.text(19),
                               .blocks = row.integer(20),
                               .events = row.integer(21),
                               .failed_workers = row.integer(22),
                               .blocks_per_second = row.optional_real(23).value_or(0),
                               .started_at = row.text(24),
                               .ended_at = row.optional_text(25),
                               .duration_seconds = row.optional_real(26).value_or(0)};
  return chain;
}

/// Why no endpoint serves, if each that is in use has been at fault for a while.
std::optional<std::string> lack_of_endpoints(const std::vector<EndpointStatus>& endpoints) {
  constexpr double least_seconds = 5;
  std::vector<std::string> faults;
  for (const EndpointStatus& endpoint : endpoints) {
    if (endpoint.state == "off" || endpoint.state == "unused") continue;
    if (endpoint.faulty_seconds < least_seconds) return std::nullopt;
    faults.push_back(fmt::format("{}: {}", endpoint.name, endpoint.reason().value_or(endpoint.state)));
  }
  if (faults.empty()) return std::nullopt;
  return fmt::format("no endpoint is working ({})", join(faults, "; "));
}

/// `is_silent`: a run over a minute old has stored nothing for a minute, and builds no index.
void decide_state(ChainStatus& chain, bool is_silent) {
  const FollowerReport report = chain.follower.value_or(FollowerReport{});
  const int64_t backlog = chain.progress.queued;
  // A fork ends the follower, and its report stands until another run starts.
  if (report.state == "stalled" || (report.state == "forked" && chain.follower_left)) {
    chain.state = report.state == "stalled" ? ChainState::stalled : ChainState::forked;
    chain.reason = report.reason;
  } else if (chain.following) {
    chain.state = backlog > chain.usual_lag() ? ChainState::backfilling : ChainState::following;
  } else if (chain.live_runs == 0) {
    chain.state = ChainState::idle;
  } else if (const auto lack = lack_of_endpoints(chain.endpoints); lack && backlog > 0) {
    chain.state = ChainState::stalled;
    chain.reason = lack;
  } else if (is_silent && backlog > 0) {
    chain.state = ChainState::stalled;
    chain.reason = "nothing has been stored for a minute";
  } else {
    chain.state = ChainState::backfilling;
  }
}

ProjectionState parse_projection_state(std::string_view name) {
  for (const ProjectionState state : projection_states) {
    if (name_of(state) == name) return state;
  }
  throw Error("the view projection_status has an unknown state, '{}'", name);
}

std::map<ChainId, std::vector<ProjectionStatus>> read_projections(pg::Connection& db,
                                                                  std::optional<ChainId> chain) {
  std::map<std::string, std::vector<ProjectionStatus::Cursor>> cursors;
  for (const pg::Row& row : db.query(
           "SELECT projection, name, seqno, unit FROM cursors JOIN streams ON id = stream_id ORDER BY name"))
    cursors[row.text(0)].push_back({row.text(1), row.integer(2), row.text(3)});
  std::map<ChainId, std::vector<ProjectionStatus>> projections;
  for (const pg::Row& row :
       db.query(R"(SELECT chain_id, name, state, reason, rebuilding, applied_block, lag_blocks
                                        FROM projection_status WHERE $1::bigint IS NULL OR chain_id = $1 ORDER BY name)",
                chain)) {
    projections[row.integer(0)].push_back({.name = row.text(1),
                                           .state = parse_projection_state(row.view(2)),
                                           .reason = row.optional_text(3),
                                           .rebuilding = row.boolean(4),
                                           .applied_block = row.optional_integer(5),
                                           .lag_blocks = row.optional_integer(6).value_or(0),
                                           .cursors = cursors[row.text(1)]});
  }
  return projections;
}

}  // namespace

std::string_view name_of(ChainState state) {
  constexpr std::array names{"backfilling", "following", "stalled", "forked", "idle"};
  return names.at(static_cast<size_t>(state));
}

std::string_view name_of(ProjectionState state) {
  constexpr std::array names{"current", "applying", "waiting", "blocked", "failed"};
  return names.at(static_cast<size_t>(state));
}

int64_t ChainStatus::usual_lag() const {
  constexpr int64_t least = 5;
  const Duration block_time =
      block_time_ms ? std::chrono::milliseconds(*block_time_ms) : chain_with_id(chain_id).block_time;
  return std::max(least, 1min / (block_time > 0s ? block_time : 1s));
}

Status read_status(pg::Connection& db, const std::shared_ptr<const Coverage>& coverage,
                   std::optional<ChainId> chain) {
  const pg::Result place = db.query("SELECT current_schema, to_json(now()) #>> '{}'");
  Status status{place.front().text(0), place.front().text(1)};
  std::map<ChainId, bool> is_silent;
  for (const pg::Row& row : db.query(fmt::format(chains_sql, with_live(), runs_sql), chain)) {
    status.chains.push_back(chain_in(row));
    is_silent[row.integer(0)] = row.boolean(27);
  }
  add_progress(db, coverage, status.chains);
  auto projections = read_projections(db, chain);
  auto outputs = read_outputs(db, chain);
  std::map<ChainId, std::vector<EndpointStatus>> endpoints;
  for (const EndpointStatus& endpoint : read_endpoints(db, chain))
    endpoints[endpoint.chain_id].push_back(endpoint);
  for (ChainStatus& one : status.chains) {
    one.projections = std::move(projections[one.chain_id]);
    one.outputs = std::move(outputs[one.chain_id]);
    one.endpoints = std::move(endpoints[one.chain_id]);
    decide_state(one, is_silent[one.chain_id]);
  }
  return status;
}

}  // namespace ethidx::query
