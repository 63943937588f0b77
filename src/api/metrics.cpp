// /metrics: the status and the counters, in Prometheus's text format.
#include "ethidx/base/text.hpp"
#include "ethidx/query/counters.hpp"
#include "ethidx/query/readiness.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

/// Prometheus's text format, which keeps the samples of one metric together.
class Exposition {
 public:
  /// A name that ends in `_total` is a counter's.
  template <class Number>
  void add(std::string_view name, std::string_view help, std::string_view labels, Number value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP ethidx_{0} {1}\n# TYPE ethidx_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    family += fmt::format("ethidx_{}{{{}}} {}\n", name, labels, static_cast<double>(value));
  }

  /// An unknown value is left out.
  void add(std::string_view name, std::string_view help, std::string_view labels,
           std::optional<int64_t> value) {
    if (value) add(name, help, labels, *value);
  }

  /// One sample for each of `counts`, whose names are the values of the label `key`.
  void add_each(std::string_view name, std::string_view help, const std::string& labels, std::string_view key,
                const std::map<std::string, int64_t>& counts) {
    for (const auto& [value, count] : counts) add(name, help, labels + "," + label(key, value), count);
  }

  void add_state(std::string_view name, const std::string& labels, std::string_view state, bool is_present) {
    add(name, "1 for the present state, else 0.", labels + "," + label("state", state), is_present);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

void add_chain(Exposition& out, const std::string& labels, const query::ChainStatus& chain) {
  for (const query::ChainState state : query::chain_states)
    out.add_state("chain_state", labels, name_of(state), state == chain.state);
  out.add("chain_ready", "1 if /readyz finds no fault with the chain.", labels,
          query::faults_of(chain).empty());
  out.add("chain_following", "1 while a follower is alive.", labels, chain.following);
  out.add("chain_follower_left", "1 if its follower has ended and no run has started since.", labels,
          chain.follower_left);
  out.add("chain_head_block", "The highest block that a run has seen.", labels, chain.head_block);
  out.add("chain_finalized_block", "The highest block known to be final.", labels, chain.finalized_block);
  out.add("chain_lag_blocks", "Blocks from the highest stored to the head.", labels, chain.progress.lag);
  out.add("chain_allowed_lag_blocks", "The lag that /readyz allows.", labels, chain.usual_lag());
  out.add("live_runs", "Runs whose processes are alive.", labels, chain.live_runs);
  out.add("dead_tasks", "Tasks that were given up.", labels, chain.dead_tasks);
  out.add("stuck_projections", "Projections that have failed or are blocked.", labels,
          std::ranges::count_if(chain.projections, &query::ProjectionStatus::is_stuck));
  out.add("stuck_outputs", "Webhooks that are failing or blocked, and an archive that cannot be written.",
          labels,
          std::ranges::count_if(chain.outputs.webhooks, &query::WebhookStatus::is_stuck) +
              (chain.outputs.archive && chain.outputs.archive->error ? 1 : 0));
  out.add_each("workers", "Executions of the live runs, or else of the last.", labels, "status",
               {{"active", chain.workers.active},
                {"failed", chain.workers.failed},
                {"completed", chain.workers.completed}});
}

void add_stream(Exposition& out, const std::string& chain_labels, const query::StreamStatus& stream) {
  const query::StreamCoverage& coverage = *stream.coverage;
  const std::string labels =
      join({chain_labels, label("stream", coverage.name), label("task", coverage.task)}, ",");
  out.add("stream_wanted_blocks", "Blocks that were asked for.", labels, stream.progress.wanted());
  for (const Verification level : verification_levels) {
    out.add("stream_covered_blocks", "Wanted blocks that are stored.",
            labels + "," + label("verification", to_string(level)),
            coverage.covered_at.at(static_cast<size_t>(level)));
  }
  out.add("stream_missing_blocks", "Wanted blocks that are not stored.", labels, stream.progress.missing);
  out.add("stream_gaps", "Ranges of missing blocks.", labels, coverage.gap_count);
  out.add("stream_lag_blocks", "Blocks from the stream's highest stored to the head.", labels,
          stream.progress.lag);
}

void add_projection(Exposition& out, const std::string& chain_labels,
                    const query::ProjectionStatus& projection) {
  const std::string labels = chain_labels + "," + label("projection", projection.name);
  for (const query::ProjectionState state : query::projection_states)
    out.add_state("projection_state", labels, name_of(state), state == projection.state);
  out.add("projection_rebuilding", "1 while readers see an older state.", labels, projection.rebuilding);
  out.add("projection_applied_block", "The last block that it has applied.", labels,
          projection.applied_block);
  out.add("projection_lag_blocks", "Blocks from there to the last that its streams want.", labels,
          projection.lag_blocks);
}

void add_webhook(Exposition& out, const std::string& chain_labels, const query::WebhookStatus& webhook) {
  const std::string labels = chain_labels + "," + label("webhook", webhook.name);
  for (const char* state : query::WebhookStatus::states)
    out.add_state("webhook_state", labels, state, state == webhook.state);
  out.add("webhook_lag_blocks", "Blocks that it could have sent by now.", labels, webhook.lag_blocks);
  out.add("webhook_pending_messages", "Messages that the receiver has yet to accept.", labels,
          webhook.pending);
  out.add("webhook_delivered_total", "Messages that the receiver has accepted.", labels, webhook.delivered);
}

void add_endpoint_figures(Exposition& out, const std::string& chain_labels,
                          const query::EndpointStatus& endpoint) {
  const std::string labels =
      join({chain_labels, label("rpc", endpoint.name), label("rpc_id", std::to_string(endpoint.id))}, ",");
  for (const char* state : query::EndpointStatus::states)
    out.add_state("rpc_state", labels, state, state == endpoint.state);
  out.add("rpc_calls_total", "Calls made to the endpoint.", labels, endpoint.calls);
  out.add("rpc_errors_total", "Requests that it failed.", labels, endpoint.errors);
  out.add("rpc_lies_total", "Replies of its that could not be true.", labels, endpoint.lies);
  out.add("rpc_blocks_total", "Blocks that it served.", labels, endpoint.blocks);
  if (endpoint.latency_ms)
    out.add("rpc_latency_seconds", "The moving average of its replies' times.", labels,
            *endpoint.latency_ms / 1000);
}

void add_counters(Exposition& out, const std::string& labels, const query::Counters& counters) {
  out.add("indexed_blocks_total", "Blocks stored by all runs, for each stream.", labels, counters.blocks);
  out.add("indexed_events_total", "Events stored by all runs.", labels, counters.events);
  out.add_each("failures_total", "Failed requests.", labels, "cause", counters.failures);
  out.add_each("changes_total", "Rewrites of stored rows.", labels, "kind", counters.changes);
}

}  // namespace

net::ServerReply get_metrics(const Call& call) {
  Exposition out;
  out.add("build_info", "Always 1; the label is the version.", label("version", call.options.version), 1);
  const query::Status status = call.status();
  const std::map<ChainId, query::Counters> counters = query::read_counters(call.db);
  for (const query::ChainStatus& chain : status.chains) {
    const std::string labels =
        label("chain", chain.name) + "," + label("chain_id", std::to_string(chain.chain_id));
    add_chain(out, labels, chain);
    for (const query::StreamStatus& stream : chain.streams) add_stream(out, labels, stream);
    for (const query::ProjectionStatus& projection : chain.projections)
      add_projection(out, labels, projection);
    for (const query::WebhookStatus& webhook : chain.outputs.webhooks) add_webhook(out, labels, webhook);
    for (const query::EndpointStatus& endpoint : chain.endpoints) add_endpoint_figures(out, labels, endpoint);
    if (counters.contains(chain.chain_id)) add_counters(out, labels, counters.at(chain.chain_id));
  }
  return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, out.text()};
}

}  // namespace ethidx::api
