#include "summary.hpp"

#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/query/example_query.hpp"
#include "printed_command.hpp"
#include "table.hpp"

namespace ethidx::cli {
namespace {

constexpr size_t commonest_shown = 5;

std::vector<std::pair<std::string, int64_t>> largest_first(const auto& counts) {
  std::vector<std::pair<std::string, int64_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  return ranked;
}

void print_commonest(store::EventCounts counts) {
  const auto unknown = counts.extract("");
  auto ranked = largest_first(counts);
  ranked.resize(std::min(ranked.size(), commonest_shown));
  if (unknown)
    ranked.emplace_back("(signature unknown) when stored; look-ups may name them", unknown.mapped());
  if (ranked.empty()) return;

  std::vector<TableRow> rows;
  rows.reserve(ranked.size());
  for (const auto& [name, count] : ranked)
    rows.push_back({fmt::format("{:>11}", with_commas(count)), printable(name, 60)});
  fmt::print("\nCommonest events:\n");
  print_table(rows);
}

void print_query(const Invocation& invocation, pg::Session& session, const sync::Job& job) {
  fmt::print("\nTry{}:\n  ethidx sql{} {}\n",
             invocation.line.flags.contains("db") ? ", with the same --db" : "", database_flags(invocation),
             shell_word(query::example_query(session, *job.stream, job.task, job.blocks.span())));
}

std::string blocks_of(const sync::Job& job) {
  const std::string units = std::string(unit_of(job.stream->chain_id)) + "s";
  return job.task == TaskCode::events ? units : fmt::format("{}s of {}", job.dataset->table.row_noun, units);
}

int64_t rows_of(const sync::Progress& progress, TaskCode task) {
  return progress.rows.contains(task) ? progress.rows.at(task) : 0;
}

void print_totals(const Chain& chain, const std::vector<sync::StreamResult>& results,
                  const sync::Progress& progress) {
  std::vector<std::string> rows;
  int64_t row_count = 0;
  bool has_only_events = true;
  for (const auto& dataset : store::datasets_of(family_of(chain.id))) {
    const store::Table& table = dataset->table;
    if (std::ranges::none_of(results, [&](const auto& result) { return result.job.task == table.task; }))
      continue;
    rows.push_back(counted(rows_of(progress, table.task), table.row_noun));
    row_count += rows_of(progress, table.task);
    has_only_events &= table.task == TaskCode::events;
  }
  const double rate = static_cast<double>(row_count) / to_seconds(progress.totals.duration);
  fmt::print("Stored {} from {} of {} in {} ({} {}/s).\n", listed(rows),
             counted(progress.distinct_blocks, unit_of(chain.id)), chain.name,
             format_duration(progress.totals.duration), with_commas(static_cast<int64_t>(rate)),
             has_only_events ? "events" : "rows");
}

RangeSet not_stored(const sync::StreamResult& result) {
  RangeSet blocks = result.missing;
  blocks.remove(result.below_level);
  return blocks;
}

std::string outcome_of(const sync::StreamResult& result) {
  std::vector<std::string> faults;
  if (!not_stored(result).empty()) faults.push_back("missing " + to_string(not_stored(result)));
  if (!result.below_level.empty())
    faults.push_back(fmt::format("{} not raised to {}", to_string(result.below_level),
                                 to_string(result.job.levels.least)));
  return faults.empty() ? "complete" : join(faults, "; ");
}

void log_shortfall(const sync::StreamResult& result) {
  constexpr std::string_view remedy = "run the same command again, or with other endpoints";
  const sync::Job& job = result.job;
  if (!not_stored(result).empty())
    log::error("stream {} is missing {} {}; {}", job.stream->name, blocks_of(job),
               to_string(not_stored(result)), remedy);
  if (!result.below_level.empty())
    log::error("stream {} has {} {} at a lower level than {}; {}", job.stream->name, blocks_of(job),
               to_string(result.below_level), to_string(job.levels.least), remedy);
}

}  // namespace

std::string describe_calls(const CallCounts& calls) {
  const auto ranked = largest_first(calls);
  std::vector<std::string> parts;
  parts.reserve(ranked.size());
  for (const auto& [method, count] : ranked)
    parts.push_back(fmt::format("{} {}", with_commas(count), method));
  return counted(total_of(calls), "call") + (parts.empty() ? "" : ": " + join(parts, ", "));
}

int report_backfill(const Invocation& invocation, pg::Session& session, const Chain& chain,
                    const std::vector<sync::StreamResult>& results, const sync::RunMetrics& metrics,
                    const CallCounts& calls) {
  const sync::Progress progress = metrics.progress();
  const bool whole = std::ranges::all_of(results, [](const auto& result) { return result.missing.empty(); });
  if (progress.totals.blocks + progress.blocks_by_others == 0 && whole) {
    const bool has_all =
        std::ranges::all_of(results, [](const auto& result) { return result.removed.empty(); });
    fmt::print("Nothing to fetch: those {}s of {} {}.\n", unit_of(chain.id), chain.name,
               has_all ? "are stored already" : "are stored already, or were stored and then removed");
  } else if (progress.totals.blocks > 0 || progress.blocks_by_others == 0) {
    print_totals(chain, results, progress);
  }
  if (progress.blocks_by_others > 0) {
    fmt::print("Other processes stored {} of {} in {}.\n",
               counted(progress.blocks_by_others, unit_of(chain.id)), chain.name,
               format_duration(progress.totals.duration));
  }
  fmt::print("Made {}.\n", describe_calls(calls));
  for (const sync::StreamResult& result : results) {
    const std::string& stream = result.job.stream->name;
    fmt::print("Stream {}, {} {}: {}. Verification: {}.\n", stream, blocks_of(result.job),
               to_string(result.job.blocks, 3), outcome_of(result), level_shares(result.blocks_at));
    if (!result.removed.empty())
      fmt::print("  Removed since they were stored: {}.\n", to_string(result.removed, 3));
    const int64_t proved = result.blocks_at.at(Verification::receipts);
    const int64_t unproved =
        result.blocks_at.at(Verification::bloom) + result.blocks_at.at(Verification::checked);
    if (unproved > 0)
      fmt::print("  Trust: {}.\n", trust_shares(proved, unproved - result.unconfirmed, result.unconfirmed));
  }
  const bool names_contracts = !results.front().job.stream->filter.addresses.empty();
  if (names_contracts && progress.totals.blocks > 0 && progress.totals.events == 0 &&
      std::ranges::all_of(progress.rows, [](const auto& entry) { return entry.second == 0; }) &&
      !query::may_have_had_events(session, *results.front().job.stream))
    fmt::print(
        "No log matched. An address must be that of the contract that emits the event: a pool, not its "
        "factory or router. For a wallet, use --account.\n");
  print_commonest(metrics.event_counts());
  // The example shows the events of a factory's children, which matter more than the factory's own.
  const auto of_children =
      std::ranges::find_if(results, [](const auto& one) { return one.job.factory != nullptr; });
  if (whole)
    print_query(invocation, session, (of_children == results.end() ? results.front() : *of_children).job);

  std::ranges::for_each(results, log_shortfall);
  return whole ? exit_done : exit_incomplete;
}

}  // namespace ethidx::cli
