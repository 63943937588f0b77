// /api/status and /readyz.
#include "ethidx/query/readiness.hpp"
#include "ethidx/query/status_json.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

namespace json = boost::json;
using query::array_json;
using query::or_null;

json::object with_progress(json::object object, const query::Progress& progress) {
  object.insert({{"wanted_blocks", progress.wanted()},
                 {"covered_blocks", progress.covered},
                 {"missing_blocks", progress.missing},
                 {"run_blocks", progress.of_runs},
                 {"done_blocks", progress.done},
                 {"queued_blocks", progress.queued},
                 {"gap_blocks", progress.in_gaps},
                 {"blocks_per_second", progress.blocks_per_second},
                 {"lag_blocks", or_null(progress.lag)},
                 {"seconds_left", or_null(progress.seconds_left())}});
  return object;
}

json::object stream_json(const query::StreamStatus& stream) {
  const query::StreamCoverage& coverage = *stream.coverage;
  return with_progress({{"stream_id", coverage.stream_id},
                        {"name", coverage.name},
                        {"task", coverage.task},
                        {"from_block", coverage.span().from},
                        {"to_block", coverage.span().to},
                        {"gap_count", coverage.gap_count},
                        {"verification", query::levels_json(coverage.covered_at)},
                        {"trust", query::trust_json(coverage.trust())},
                        {"highest_block", or_null(stream.highest_block)},
                        {"rows_per_second", stream.rows_per_second}},
                       stream.progress);
}

json::value last_run_json(const query::ChainStatus& chain) {
  if (!chain.last_run) return nullptr;
  const query::RunStatus& run = *chain.last_run;
  return json::object{{"id", run.id},
                      {"chain_id", chain.chain_id},
                      {"status", run.status},
                      {"blocks", run.blocks},
                      {"events", run.events},
                      {"failed_workers", run.failed_workers},
                      {"blocks_per_second", run.blocks_per_second},
                      {"started_at", run.started_at},
                      {"ended_at", or_null(run.ended_at)},
                      {"duration_seconds", run.duration_seconds}};
}

json::object endpoint_counts(const std::vector<query::EndpointStatus>& endpoints) {
  using query::EndpointStatus;
  return {{"total", endpoints.size()},
          {"active", std::ranges::count_if(endpoints, &EndpointStatus::active)},
          {"ready", std::ranges::count(endpoints, "ready", &EndpointStatus::state)},
          {"quarantined", std::ranges::count(endpoints, "quarantined", &EndpointStatus::state)}};
}

json::object chain_json(const query::ChainStatus& chain) {
  const json::object workers{{"active", chain.workers.active},
                             {"failed", chain.workers.failed},
                             {"completed", chain.workers.completed}};
  return with_progress({{"chain_id", chain.chain_id},
                        {"name", chain.name},
                        {"kind", chain.kind},
                        {"state", name_of(chain.state)},
                        {"reason", or_null(chain.reason)},
                        {"following", chain.following},
                        {"follower_left", chain.follower_left},
                        {"head_block", or_null(chain.head_block)},
                        {"finalized_block", or_null(chain.finalized_block)},
                        {"block_time_ms", or_null(chain.block_time_ms)},
                        {"target_block", or_null(chain.target_block())},
                        {"head_seen_at", or_null(chain.head_seen_at)},
                        {"events_per_second", chain.events_per_second},
                        {"workers", workers},
                        {"endpoints", endpoint_counts(chain.endpoints)},
                        {"dead_tasks", chain.dead_tasks},
                        {"live_runs", chain.live_runs},
                        {"last_run", last_run_json(chain)},
                        {"streams", array_json(chain.streams, stream_json)},
                        {"projections", array_json(chain.projections, query::projection_json)},
                        {"webhooks", array_json(chain.outputs.webhooks, query::webhook_json)},
                        {"archive", query::archive_json(chain.outputs.archive)},
                        {"removed", array_json(chain.outputs.removed, query::removed_json)}},
                       chain.progress);
}

}  // namespace

net::ServerReply get_status(const Call& call) {
  const query::Status status = call.status();
  return json_reply({{"version", call.options.version},
                     {"schema", status.schema},
                     {"now", status.now},
                     {"chains", array_json(status.chains, chain_json)}});
}

net::ServerReply readiness_reply(const std::vector<std::string>& faults) {
  return json_reply({{"ready", faults.empty()}, {"reasons", array_json(faults, clean_json_string)}},
                    faults.empty() ? 200 : 503);
}

net::ServerReply get_readiness(const Call& call) {
  const auto max_lag = call.parameters.number("max_lag", 0, max_block);
  return readiness_reply(query::faults_of(call.status(), max_lag));
}

}  // namespace ethidx::api
