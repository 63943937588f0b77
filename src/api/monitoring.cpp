// /metrics and /readyz, which say what /api/status and /api/rpcs do in the terms of a monitor.
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "ethidx/base/text.hpp"
#include "status.hpp"

namespace ethidx::api {
namespace {

namespace json = boost::json;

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
  /// A name that ends in `_total` is a counter's. A null value is left out.
  void add(std::string_view name, std::string_view help, std::string_view labels, const json::value& value) {
    if (value.is_null()) return;
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP ethidx_{0} {1}\n# TYPE ethidx_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    family += fmt::format("ethidx_{}{{{}}} {}\n", name, labels,
                          value.is_bool() ? (value.get_bool() ? 1 : 0) : value.to_number<double>());
  }

  /// One sample for each member of `counts`.
  void add_each(std::string_view name, std::string_view help, const std::string& labels, std::string_view key,
                const json::value& counts) {
    for (const auto& count : counts.as_object())
      add(name, help, labels + "," + label(key, count.key()), count.value());
  }

  void add_state(std::string_view name, const std::string& labels, const json::value& state,
                 std::initializer_list<std::string_view> states) {
    for (const std::string_view one : states)
      add(name, "1 for the present state, else 0.", labels + "," + label("state", one),
          state.as_string() == one);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

// Its reasons quote nothing but names and ranges, since /readyz needs no token.
std::vector<std::string> faults_of(const json::value& chain, std::optional<int64_t> max_lag) {
  const bool following = chain.at("following").as_bool();
  const int64_t allowed = following ? max_lag.value_or(usual_lag(chain.as_object())) : 0;
  const int64_t lag = chain.at("lag_blocks").is_null() ? 0 : chain.at("lag_blocks").as_int64();
  const int64_t missing = chain.at("missing_blocks").as_int64();
  const int64_t dead = chain.at("dead_tasks").as_int64();
  std::vector<std::string> faults;
  if (chain.at("state") == "stalled") faults.emplace_back("it is stalled");
  if (chain.at("state") == "forked") faults.emplace_back("a fork below finality has stopped it");
  if (chain.at("follower_left").as_bool()) faults.emplace_back("its follower has ended");
  if (following && lag > allowed)
    faults.push_back(fmt::format("it is {} behind the head", counted(lag, "block")));
  if (missing > allowed) faults.push_back("it lacks " + counted(missing, "block"));
  if (dead > 0) faults.push_back("it has " + counted(dead, "dead task"));
  for (const json::value& projection : chain.at("projections").as_array()) {
    const auto add = [&](std::string_view fault) {
      faults.push_back(
          fmt::format("the projection {} {}", std::string_view(projection.at("name").as_string()), fault));
    };
    const int64_t behind = projection.at("lag_blocks").as_int64();
    if (projection.at("state") == "failed") {
      add("has stopped at an error, which `ethidx status` shows");
    } else if (projection.at("state") == "blocked") {
      add("cannot go on: " + std::string(projection.at("reason").as_string()));
    } else if (behind > allowed) {
      add(fmt::format("is {} behind", counted(behind, "block")));
    }
  }
  return faults;
}

void add_chain(Exposition& out, const std::string& labels, const json::value& chain) {
  out.add_state("chain_state", labels, chain.at("state"),
                {"backfilling", "following", "stalled", "forked", "idle"});
  out.add("chain_ready", "1 if /readyz finds no fault with the chain.", labels,
          faults_of(chain, std::nullopt).empty());
  out.add("chain_following", "1 while a follower is alive.", labels, chain.at("following"));
  out.add("chain_follower_left", "1 if its follower has ended and no run has started since.", labels,
          chain.at("follower_left"));
  out.add("chain_head_block", "The highest block that a run has seen.", labels, chain.at("head_block"));
  out.add("chain_finalized_block", "The highest block known to be final.", labels,
          chain.at("finalized_block"));
  out.add("chain_lag_blocks", "Blocks from the highest stored to the head.", labels, chain.at("lag_blocks"));
  out.add("chain_allowed_lag_blocks", "The lag that /readyz allows.", labels, usual_lag(chain.as_object()));
  out.add("live_runs", "Runs whose processes are alive.", labels, chain.at("live_runs"));
  out.add("dead_tasks", "Tasks that were given up.", labels, chain.at("dead_tasks"));
  out.add("stuck_projections", "Projections that have failed or are blocked.", labels,
          std::ranges::count_if(chain.at("projections").as_array(), [](const json::value& projection) {
            return projection.at("state") == "failed" || projection.at("state") == "blocked";
          }));
  out.add_each("workers", "Executions of the live runs, or else of the last.", labels, "status",
               chain.at("workers"));
  for (const json::value& stream : chain.at("streams").as_array()) {
    const std::string own = join({labels, label("stream", stream.at("name").as_string()),
                                  label("task", stream.at("task").as_string())},
                                 ",");
    out.add("stream_wanted_blocks", "Blocks that were asked for.", own, stream.at("wanted_blocks"));
    out.add_each("stream_covered_blocks", "Wanted blocks that are stored.", own, "verification",
                 stream.at("verification"));
    out.add("stream_missing_blocks", "Wanted blocks that are not stored.", own, stream.at("missing_blocks"));
    out.add("stream_gaps", "Ranges of missing blocks.", own, stream.at("gap_count"));
    out.add("stream_lag_blocks", "Blocks from the stream's highest stored to the head.", own,
            stream.at("lag_blocks"));
  }
}

void add_projection(Exposition& out, const std::string& chain_labels, const json::value& projection) {
  const std::string labels = chain_labels + "," + label("projection", projection.at("name").as_string());
  out.add_state("projection_state", labels, projection.at("state"),
                {"current", "applying", "waiting", "blocked", "failed"});
  out.add("projection_rebuilding", "1 while readers see an older state.", labels,
          projection.at("rebuilding"));
  out.add("projection_applied_block", "The last block that it has applied.", labels,
          projection.at("applied_block"));
  out.add("projection_lag_blocks", "Blocks from there to the last that its streams want.", labels,
          projection.at("lag_blocks"));
}

void add_endpoint_figures(Exposition& out, const std::string& chain_labels, const json::value& endpoint) {
  const std::string labels = join({chain_labels, label("rpc", endpoint.at("name").as_string()),
                                   label("rpc_id", json::serialize(endpoint.at("id")))},
                                  ",");
  out.add_state("rpc_state", labels, endpoint.at("state"),
                {"probing", "ready", "resting", "set aside", "quarantined", "off", "unused"});
  out.add("rpc_calls_total", "Calls made to the endpoint.", labels, endpoint.at("calls"));
  out.add("rpc_errors_total", "Requests that it failed.", labels, endpoint.at("errors"));
  out.add("rpc_lies_total", "Replies of its that could not be true.", labels, endpoint.at("lies"));
  out.add("rpc_blocks_total", "Blocks that it served.", labels, endpoint.at("blocks"));
  if (const json::value& latency = endpoint.at("latency_ms"); !latency.is_null())
    out.add("rpc_latency_seconds", "The moving average of its replies' times.", labels,
            latency.to_number<double>() / 1000);
}

}  // namespace

net::ServerReply get_metrics(const Call& call) {
  Exposition out;
  out.add("build_info", "Always 1; the label is the version.", label("version", call.options.version), 1);
  std::map<ChainId, std::string> labels;
  const json::value status = status_of(call);
  for (const json::value& chain : status.at("chains").as_array()) {
    const ChainId id = chain.at("chain_id").as_int64();
    labels[id] = label("chain", chain.at("name").as_string()) + "," + label("chain_id", std::to_string(id));
    add_chain(out, labels[id], chain);
    for (const json::value& projection : chain.at("projections").as_array())
      add_projection(out, labels[id], projection);
  }
  const json::value endpoints = json::parse(get_endpoints(call).body);
  for (const json::value& endpoint : endpoints.as_array())
    add_endpoint_figures(out, labels.at(endpoint.at("chain_id").as_int64()), endpoint);
  for (const pg::Row& row :
       call.db.query("SELECT chain_id, sum(blocks), sum(events) FROM system_metrics GROUP BY 1")) {
    out.add("indexed_blocks_total", "Blocks stored by all runs, for each stream.", labels.at(row.integer(0)),
            row.integer(1));
    out.add("indexed_events_total", "Events stored by all runs.", labels.at(row.integer(0)), row.integer(2));
  }
  for (const pg::Row& row : call.db.query("SELECT chain_id, cause, sum(count) FROM failures GROUP BY 1, 2"))
    out.add("failures_total", "Failed requests.",
            labels.at(row.integer(0)) + "," + label("cause", row.view(1)), row.integer(2));
  for (const pg::Row& row : call.db.query("SELECT chain_id, kind, count(*) FROM changes GROUP BY 1, 2"))
    out.add("changes_total", "Rewrites of stored rows.",
            labels.at(row.integer(0)) + "," + label("kind", row.view(1)), row.integer(2));
  return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, out.text()};
}

net::ServerReply get_readiness(const Call& call) {
  const auto max_lag = call.parameters.number("max_lag", 0, max_block);
  const json::value status = status_of(call);
  json::array reasons;
  bool has_streams = false;
  for (const json::value& chain : status.at("chains").as_array()) {
    has_streams |= !chain.at("streams").as_array().empty();
    for (const std::string& fault : faults_of(chain, max_lag))
      reasons.emplace_back(fmt::format("{}: {}", std::string_view(chain.at("name").as_string()), fault));
  }
  if (!has_streams) reasons.emplace_back("nothing is stored yet");
  return json_reply(json::serialize(json::object{{"ready", reasons.empty()}, {"reasons", reasons}}),
                    reasons.empty() ? 200 : 503);
}

}  // namespace ethidx::api
