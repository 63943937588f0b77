// The one model of status. `ethidx status`, /api/status, /readyz and /metrics only put it into their own
// forms.
#pragma once

#include "ethidx/query/coverage.hpp"
#include "ethidx/query/endpoints.hpp"
#include "ethidx/query/output_status.hpp"

namespace ethidx::query {

enum class ChainState { backfilling, following, stalled, forked, idle };
inline constexpr std::array chain_states{ChainState::backfilling, ChainState::following, ChainState::stalled,
                                         ChainState::forked, ChainState::idle};
std::string_view name_of(ChainState state);

enum class ProjectionState { current, applying, waiting, blocked, failed };
inline constexpr std::array projection_states{ProjectionState::current, ProjectionState::applying,
                                              ProjectionState::waiting, ProjectionState::blocked,
                                              ProjectionState::failed};
std::string_view name_of(ProjectionState state);

/// The figures that a stream has, and a chain has as the sum of its streams.
struct Progress {
  int64_t covered = 0;
  int64_t missing = 0;
  double blocks_per_second = 0;
  int64_t of_runs = 0;  ///< The blocks that live runs want.
  int64_t done = 0;     ///< Those that are stored at the level that the runs want.
  int64_t queued = 0;   ///< Those that they will still fetch, be it only to raise their level.
  int64_t in_gaps = 0;  ///< The missing blocks that no live run will fetch.
  std::optional<int64_t>
      lag;  ///< From the highest stored block to the follower's target, or else to the head.

  [[nodiscard]] int64_t wanted() const { return covered + missing; }
  /// Until the queued blocks are stored. Nothing while none is being stored.
  [[nodiscard]] std::optional<int64_t> seconds_left() const;
};

/// One task of one stream.
struct StreamStatus {
  std::shared_ptr<const StreamCoverage> coverage;
  Progress progress;
  double rows_per_second = 0;
  std::optional<BlockNumber> highest_block;
};

struct ProjectionStatus {
  struct Cursor {
    std::string stream;
    int64_t seqno = 0;
    std::string unit;
  };

  std::string name;
  ProjectionState state = ProjectionState::current;
  std::optional<std::string> reason;
  bool rebuilding = false;
  std::optional<BlockNumber> applied_block;
  int64_t lag_blocks = 0;
  std::vector<Cursor> cursors;

  [[nodiscard]] bool is_stuck() const {
    return state == ProjectionState::failed || state == ProjectionState::blocked;
  }
};

/// What a chain's last follower reported. One that has gone silent shows as "stopped".
struct FollowerReport {
  std::string state;
  std::optional<std::string> reason;
  std::optional<BlockNumber> target_block;
  std::optional<std::string> seen_at;
};

struct RunStatus {
  int64_t id = 0;
  std::string status;
  int64_t blocks = 0;
  int64_t events = 0;
  int64_t failed_workers = 0;
  double blocks_per_second = 0;
  std::string started_at;
  std::optional<std::string> ended_at;
  double duration_seconds = 0;
};

/// The executions of the live runs, or else of the last run.
struct WorkerCounts {
  int64_t active = 0;
  int64_t failed = 0;
  int64_t completed = 0;
};

struct ChainStatus {
  ChainId chain_id = 0;
  std::string name;
  std::string kind;
  std::optional<BlockNumber> head_block;
  std::optional<BlockNumber> finalized_block;
  std::optional<int64_t> block_time_ms;
  std::optional<std::string> head_seen_at;
  bool following = false;      ///< A follower is alive, as the SQL function `follower_is_alive` decides.
  bool follower_left = false;  ///< Its follower has ended, and no run has started since.
  int64_t live_runs = 0;
  int64_t dead_tasks = 0;
  WorkerCounts workers;
  std::optional<FollowerReport> follower;
  std::optional<RunStatus> last_run;

  ChainState state = ChainState::idle;
  std::optional<std::string> reason;  ///< Why it is stalled or forked.
  Progress progress;
  double events_per_second = 0;
  std::vector<StreamStatus> streams;
  std::vector<ProjectionStatus> projections;
  OutputStatus outputs;
  std::vector<EndpointStatus> endpoints;

  /// How far a live follower may go.
  [[nodiscard]] std::optional<BlockNumber> target_block() const {
    return following && follower ? follower->target_block : std::nullopt;
  }
  /// The blocks that a follower may lack and still count as being at the head: those of a minute.
  [[nodiscard]] int64_t usual_lag() const;
};

/// Times are the database's, in ISO 8601.
struct Status {
  std::string schema;
  std::string now;
  std::vector<ChainStatus> chains;
};

/// The status of one chain or of all. Call it in the snapshot that `coverage` was read in, unless that comes
/// from a cache. It never reads `events` or a secret.
Status read_status(pg::Connection& db, const std::shared_ptr<const Coverage>& coverage,
                   std::optional<ChainId> chain);

}  // namespace ethidx::query
