#include <boost/json/serialize.hpp>
#include <cmath>

#include "ethidx/query/readiness.hpp"
#include "ethidx/query/status_json.hpp"
#include "status_report.hpp"

namespace ethidx::cli {
namespace {

namespace json = boost::json;
using query::array_json;
using query::or_null;

json::value follower_json(const std::optional<query::FollowerReport>& report) {
  if (!report) return nullptr;
  const query::FollowerReport& follower = *report;
  return json::object{{"state", follower.state},
                      {"reason", or_null(follower.reason)},
                      {"target_block", or_null(follower.target_block)},
                      {"seen_at", or_null(follower.seen_at)}};
}

json::object stream_json(const query::StreamStatus& stream, const query::ChainDetails& details) {
  const query::StreamCoverage& coverage = *stream.coverage;
  const query::StreamCoverage::Ranges ranges = coverage.ranges();
  return {{"id", coverage.stream_id},
          {"name", coverage.name},
          {"task", coverage.task},
          {"wanted_blocks", stream.progress.wanted()},
          {"covered_blocks", stream.progress.covered},
          {"wanted", array_json(ranges.wanted.ranges(), query::range_json)},
          {"coverage", array_json(ranges.covered.ranges(), query::range_json)},
          {"gaps", array_json(ranges.gaps.ranges(), query::range_json)},
          {"verification", query::levels_json(coverage.covered_at)},
          {"trust", query::trust_json(coverage.trust())},
          {"children", or_null(details.children_of(coverage.stream_id))}};
}

json::object dead_task_json(const query::ChainDetails::DeadTask& dead) {
  return {{"stream", dead.stream},        {"task", dead.task},         {"from_block", dead.blocks.from},
          {"to_block", dead.blocks.to},   {"attempts", dead.attempts}, {"error", dead.error},
          {"created_at", dead.created_at}};
}

json::object process_json(const query::ChainDetails::WorkerProcess& process) {
  return {{"name", process.name}, {"threads", process.threads}};
}

json::object endpoint_json(const query::EndpointStatus& endpoint) {
  const auto latency_ms =
      endpoint.latency_ms ? std::optional(std::llround(*endpoint.latency_ms)) : std::nullopt;
  return {{"id", endpoint.id},
          {"name", endpoint.name},
          {"url", endpoint.url},
          {"active", endpoint.active},
          {"state", or_null(endpoint.last_state)},
          {"state_reason", or_null(endpoint.last_reason)},
          {"last_block", or_null(endpoint.last_block)},
          {"earliest_block", or_null(endpoint.earliest_block)},
          {"max_range", or_null(endpoint.limits.range)},
          {"max_results", or_null(endpoint.limits.results)},
          {"max_batch", or_null(endpoint.limits.batch)},
          {"max_rate", or_null(endpoint.limits.rate)},
          {"calls", endpoint.calls},
          {"blocks", endpoint.blocks},
          {"errors", endpoint.errors},
          {"lies", endpoint.lies},
          {"latency_ms", or_null(latency_ms)},
          {"last_error", or_null(endpoint.last_error)},
          {"updated_at", or_null(endpoint.updated_at)}};
}

json::object chain_json(const query::ChainStatus& chain, const query::ChainDetails& details) {
  const std::vector<std::string> faults = query::faults_of(chain);
  const auto with_details = [&](const query::StreamStatus& stream) { return stream_json(stream, details); };
  return {{"chain_id", chain.chain_id},
          {"name", chain.name},
          {"kind", chain.kind},
          {"head_block", or_null(chain.head_block)},
          {"finalized_block", or_null(chain.finalized_block)},
          {"state", name_of(chain.state)},
          {"reason", or_null(chain.reason)},
          {"ready", faults.empty()},
          {"faults", json::array(faults.begin(), faults.end())},
          {"follower", follower_json(chain.follower)},
          {"streams", array_json(chain.streams, with_details)},
          {"projections", array_json(chain.projections, query::projection_json)},
          {"webhooks", array_json(chain.outputs.webhooks, query::webhook_json)},
          {"archive", query::archive_json(chain.outputs.archive)},
          {"removed", array_json(chain.outputs.removed, query::removed_json)},
          {"dead_tasks", array_json(details.dead_tasks, dead_task_json)},
          {"worker_processes", array_json(details.worker_processes, process_json)},
          {"endpoints", array_json(chain.endpoints, endpoint_json)}};
}

}  // namespace

void print_status_json(const StatusReport& report) {
  json::array chains;
  for (const query::ChainStatus& chain : report.status.chains)
    chains.push_back(chain_json(chain, report.details.at(chain.chain_id)));
  fmt::print("{}\n",
             json::serialize(json::object{{"schema", report.status.schema}, {"chains", std::move(chains)}}));
}

}  // namespace ethidx::cli
