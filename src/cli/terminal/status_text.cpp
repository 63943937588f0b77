#include <cmath>

#include "ethidx/base/text.hpp"
#include "ethidx/query/readiness.hpp"
#include "status_report.hpp"
#include "table.hpp"

namespace ethidx::cli {
namespace {

constexpr size_t most_dead_shown = 20;
constexpr size_t longest_cell = 300;
constexpr size_t longest_reason = 2000;

std::string text_cell(const std::optional<std::string>& text) {
  return text ? printable(*text, longest_cell) : "-";
}

std::string number_cell(std::optional<int64_t> number) {
  return number ? std::to_string(*number) : "-";
}

std::string ranges_text(const RangeSet& blocks) {
  return blocks.empty() ? "none" : to_string(blocks, 10);
}

std::string with_reason(std::string_view state, const std::optional<std::string>& reason) {
  return fmt::format("{}{}", state, reason ? ", since " + printable(*reason, longest_reason) : "");
}

void print_state(const query::ChainStatus& chain) {
  // A reason can be long, so it is not repeated if it is the follower's own.
  const bool has_own_reason = !chain.follower || chain.follower->reason != chain.reason;
  fmt::print("State: {}\n", with_reason(name_of(chain.state), has_own_reason ? chain.reason : std::nullopt));
  if (chain.follower)
    fmt::print("Follower: {}\n", with_reason(chain.follower->state, chain.follower->reason));
  if (const std::vector<std::string> faults = query::faults_of(chain); !faults.empty())
    fmt::print("Not ready: {}\n", printable(join(faults, "; "), longest_reason));
}

void print_stream(const query::StreamStatus& stream, std::optional<int64_t> children) {
  const query::StreamCoverage& coverage = *stream.coverage;
  std::map<Verification, int64_t> blocks_at;
  for (const Verification level : verification_levels)
    blocks_at[level] = coverage.covered_at.at(static_cast<size_t>(level));
  const query::StreamCoverage::Trust trust = coverage.trust();
  const query::StreamCoverage::Ranges ranges = coverage.ranges();
  fmt::print("\nStream {}{}{}: {} of {} stored\n", text_cell(coverage.name),
             coverage.task == "events" ? "" : ", " + coverage.task,
             children ? fmt::format(" ({})", counted(*children, "contract")) : "",
             with_commas(stream.progress.covered),
             counted(stream.progress.wanted(), unit_of(coverage.chain_id)));
  print_table({{"coverage", ranges_text(ranges.covered)},
               {"gaps", ranges_text(ranges.gaps)},
               {"verification", level_shares(blocks_at)},
               {"trust", trust_shares(trust.proved, trust.confirmed, trust.unconfirmed)}});
}

void print_projection(const query::ProjectionStatus& projection) {
  fmt::print(
      "\nProjection {}: {}{}\n", text_cell(projection.name), name_of(projection.state),
      projection.rebuilding ? ", in a rebuild that is at " + number_cell(projection.applied_block) : "");
  std::vector<TableRow> rows;
  rows.reserve(projection.cursors.size() + 1);
  for (const auto& [stream, seqno, unit] : projection.cursors)
    rows.push_back({"cursor", fmt::format("{} {} of {}", unit, seqno, text_cell(stream))});
  if (projection.reason) rows.push_back({"reason", printable(*projection.reason, longest_reason)});
  print_table(rows);
}

void print_outputs(const query::OutputStatus& outputs) {
  for (const query::WebhookStatus& webhook : outputs.webhooks) {
    fmt::print("\nWebhook {}: {}\n", text_cell(webhook.name), webhook.state);
    std::vector<TableRow> rows{
        {"sends", fmt::format("{} to {}", text_cell(webhook.view), text_cell(webhook.receiver))},
        {"cursor",
         fmt::format("block {}, {} behind", webhook.applied_block, with_commas(webhook.lag_blocks))},
        {"messages", fmt::format("{} delivered, {} unsent", with_commas(webhook.delivered),
                                 with_commas(webhook.pending))}};
    if (webhook.failing_since) rows.push_back({"failing since", *webhook.failing_since});
    if (webhook.reason) rows.push_back({"reason", printable(*webhook.reason, longest_reason)});
    print_table(rows);
  }
  if (const auto& archive = outputs.archive) {
    fmt::print("\nArchive {}: {}\n", printable(archive->folder),
               archive->error ? "behind, since " + printable(*archive->error, longest_reason)
                              : "up to " + number_cell(archive->last_block));
  }
  if (outputs.removed.empty()) return;
  std::vector<TableRow> rows;
  rows.reserve(outputs.removed.size());
  for (const auto& [stream, task, blocks] : outputs.removed)
    rows.push_back({text_cell(stream), task, ranges_text(blocks)});
  fmt::print("\nRemoved, and not fetched again unless a run names them:\n");
  print_table(rows);
}

void print_dead_tasks(const std::vector<query::ChainDetails::DeadTask>& tasks) {
  if (tasks.empty()) return;
  std::vector<TableRow> rows{{"STREAM", "BLOCKS", "CAUSE"}};
  for (size_t i = 0; i < std::min(tasks.size(), most_dead_shown); ++i)
    rows.push_back({text_cell(tasks[i].stream), to_string(tasks[i].blocks), text_cell(tasks[i].error)});
  fmt::print("\n{}, which `ethidx retry` runs again:\n", counted(std::ssize(tasks), "dead task"));
  print_table(rows);
}

void print_worker_processes(const std::vector<query::ChainDetails::WorkerProcess>& processes) {
  if (processes.empty()) return;
  std::vector<TableRow> rows{{"PROCESS", "THREADS"}};
  for (const auto& [name, threads] : processes) rows.push_back({text_cell(name), number_cell(threads)});
  fmt::print("\nTaking tasks from RabbitMQ:\n");
  print_table(rows);
}

void print_endpoint_states(const std::vector<query::EndpointStatus>& endpoints) {
  std::vector<TableRow> rows{{"NAME", "STATE", "HEAD", "BLOCKS", "CALLS", "ERRORS", "MS", "REASON"}};
  for (const query::EndpointStatus& one : endpoints) {
    rows.push_back(
        {text_cell(one.name), one.active ? text_cell(one.last_state) : "off", number_cell(one.last_block),
         number_cell(one.blocks), number_cell(one.calls), number_cell(one.errors),
         one.latency_ms ? number_cell(std::llround(*one.latency_ms)) : "-", text_cell(one.last_reason)});
  }
  fmt::print("\nEndpoints, as last seen:\n");
  print_table(rows);
}

}  // namespace

void print_status_text(const StatusReport& report) {
  if (report.status.chains.empty()) fmt::print("Nothing is stored yet.\n");
  for (const char* separator = ""; const query::ChainStatus& chain : report.status.chains) {
    const query::ChainDetails& details = report.details.at(chain.chain_id);
    fmt::print("{}{} (chain {}): head {}, finalized {}\n", separator, text_cell(chain.name), chain.chain_id,
               number_cell(chain.head_block), number_cell(chain.finalized_block));
    print_state(chain);
    for (const query::StreamStatus& stream : chain.streams)
      print_stream(stream, details.children_of(stream.coverage->stream_id));
    for (const query::ProjectionStatus& projection : chain.projections) print_projection(projection);
    print_outputs(chain.outputs);
    print_dead_tasks(details.dead_tasks);
    print_worker_processes(details.worker_processes);
    print_endpoint_states(chain.endpoints);
    separator = "\n";
  }
}

}  // namespace ethidx::cli
