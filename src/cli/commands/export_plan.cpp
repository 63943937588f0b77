#include "export_plan.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/aptos_request.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/config/stream_request.hpp"
#include "ethidx/outputs/parquet_folder.hpp"
#include "ethidx/query/export_rows.hpp"
#include "ethidx/query/lookups.hpp"
#include "ethidx/store/catalog/chains.hpp"
#include "export_range.hpp"

namespace ethidx::cli {
namespace {

using pg::Connection;
using query::ViewRows;
using store::Selection;

/// Leaves out the file's streams that do not run the task.
std::vector<Settings> streams_filling(const Invocation& invocation, TaskCode task) {
  std::vector<Settings> streams;
  for (const Settings& stream : invocation.streams) {
    const std::set<TaskCode> tasks = tasks_in(stream);
    if (tasks.empty() || tasks.contains(task)) streams.push_back(stream);
  }
  return streams;
}

/// With no ABI given, an event's name also means the stored events of that name, which an ABI may have
/// brought.
std::vector<Value> with_stored_names(Connection& db, const Settings& settings, const Value& event) {
  if (settings.has("abi")) return {event};
  std::vector<Value> events;
  for (const std::string& topic : query::topics_named(db, printable(event.text, SIZE_MAX)))
    events.push_back({topic, event.origin});
  return events.empty() ? std::vector{event} : events;
}

/// What the settings choose on an EVM chain.
struct Choice {
  Filter filter;
  std::string of_views;  ///< If a view is named: SQL for the chosen events, which the filter cannot tell.
};

Choice choice_in(Connection& db, const Settings& settings) {
  Layer layer;
  for (const OptionName name :
       OptionNames{"address", "account", "only-sent", "topic1", "topic2", "topic3", "abi", "library"})
    layer[name] = settings.all(name);
  std::vector<ViewRows> views;
  std::vector<Value> events;
  for (const Value& event : settings.all("event")) {
    if (auto view = query::rows_of_view(db, trim(event.text))) {
      views.push_back(std::move(*view));
    } else {
      std::ranges::move(with_stored_names(db, settings, event), std::back_inserter(events));
    }
  }
  if (!events.empty()) layer["event"] = config::Values(std::move(events));
  Filter filter = read_stream_request(Settings({layer}), config::AbisAre::for_any_stored_rows).filter;
  if (views.empty()) return {filter, ""};

  const std::string of_views = query::any_event_of(filter.topics[0].values(), views);
  for (const ViewRows& view : views) {
    if (view.topic) filter.topics[0].insert(*view.topic);
  }
  if (std::ranges::any_of(views, [](const ViewRows& view) { return !view.topic; })) filter.topics[0].clear();
  return {filter, of_views};
}

/// A flag narrows a stored stream. A key of the file is the stream's own, and may have been edited since.
template <class Set>
void narrow(Set& stream, const Set& given, OptionName flag, const CommandLine& line) {
  if (given.empty()) return;
  if (stream.empty() || !line.flags.contains(flag)) {
    stream = given;
    return;
  }
  std::erase_if(stream, [&](const auto& item) { return !given.contains(item); });
  if (stream.empty())
    throw UsageError("the stream takes nothing that --{} names; leave one of the two out", flag.text());
}

/// Returns SQL that the events must meet besides, if any.
std::string narrow_filter(Connection& db, Selection& selection, const Settings& settings,
                          const CommandLine& line) {
  Filter& filter = selection.filter;
  if (!store::dataset_of(selection.chain_id, selection.task).table.takes_filter) return "";
  if (!family_of(selection.chain_id).has_logs) {
    refuse_what_is_for_evm(settings);
    const MoveFilter given = read_move_filter(settings);
    narrow(filter.move.types, given.types, "event", line);
    narrow(filter.move.addresses, given.addresses, "address", line);
    return "";
  }
  const auto [given, of_views] = choice_in(db, settings);
  narrow(filter.addresses.edit(), given.addresses.values(), "address", line);
  narrow(filter.accounts.edit(), given.accounts.values(), "account", line);
  filter.only_sent |= given.only_sent;
  for (size_t i = 0; i < max_topics; ++i)
    narrow(filter.topics.at(i).edit(), given.topics.at(i).values(), config::topic_options.at(i), line);
  // In the file, `event` says what a stream takes, which is every log with the topic.
  return line.flags.contains("event") ? of_views : "";
}

UsageError two_kinds() {
  return UsageError("Aptos and EVM chains have different tables; choose one chain with --chain");
}

UsageError no_such_stream(Connection& db, const Value& name) {
  std::vector<std::string> names = query::stream_names(db);
  std::erase(names, printable(name.text));
  const auto nearest = nearest_word(name.text, names);
  return name.wrong("no stream '{}' is stored; {}", printable(name.text),
                    nearest ? fmt::format("did you mean {}?", *nearest) : "`ethidx status` lists them");
}

struct Subject {
  Chain chain;
  Selection selection;
  store::SelectionCoverage coverage;
  std::string of_views;
  std::string views;  ///< Their names. The SQL changes as more declarations are known.
};

/// One stream's settings, on each chain that they may mean.
std::vector<Subject> subjects_of(Connection& db, const Settings& settings, const CommandLine& line,
                                 TaskCode task) {
  std::vector<Chain> chains = store::stored_chains(db);
  const std::optional<Chain> chosen = chosen_chain(settings, chains);
  std::erase_if(chains, [&](const Chain& chain) { return chosen && chain.id != chosen->id; });
  if (chains.empty())
    throw UsageError("nothing is stored{}; index some blocks first", chosen ? " for " + chosen->name : "");

  std::erase_if(chains, [&](const Chain& chain) { return store::find_dataset(chain.id, task) == nullptr; });
  if (chains.empty()) throw UsageError("--tasks: no such chain has the task {}", to_string(task));

  const store::Table& table = store::dataset_of(chains.front().id, task).table;
  const std::optional<Value> stream = table.takes_filter ? settings.find("stream") : std::nullopt;
  // The chains are sorted by id, so the first and the last differ in kind if any two do.
  if (!stream && &store::dataset_of(chains.back().id, task).table != &table) throw two_kinds();
  std::vector<Subject> subjects;
  for (const Chain& chain : chains) {
    auto selection =
        stream ? store::stream_selection(db, chain.id, task, stream->text) : Selection{chain.id, task};
    if (!selection) continue;
    const std::string of_views = narrow_filter(db, *selection, settings, line);
    subjects.push_back({chain, *selection, store::SelectionCoverage(db, *selection), of_views});
    for (const Value& event : of_views.empty() ? config::Values() : settings.all("event"))
      subjects.back().views += event.text + ";";
  }
  if (subjects.empty()) throw no_such_stream(db, stream.value());

  const auto has_none = [](const Subject& subject) { return subject.coverage.known().empty(); };
  if (!std::ranges::all_of(subjects, has_none)) std::erase_if(subjects, has_none);
  return subjects;
}

void add_subject(ExportPlan& plan, Connection& db, const Subject& subject, const ExportRange& range,
                 const std::optional<Value>& stream) {
  const auto& [chain, selection, coverage, of_views, views] = subject;
  const auto [from, to] = range.resolve(db, chain, selection.task, coverage);
  const store::Table* const table = &store::dataset_of(chain.id, selection.task).table;
  if (!plan.rows.empty() && plan.table != table) throw two_kinds();
  plan.table = table;
  ExportPlan::Rows& rows = plan.rows[chain.id];
  const BlockRange blocks{from.value_or(0), to.value_or(max_block)};
  query::add_exported_rows(rows.condition, db, selection, blocks, of_views);
  rows.filters.insert(outputs::selection_name(
      selection, fmt::format("{} {}", selection.filter.move.handle ? stream.value().text : "", views)));
  rows.are_all &= selection.selects_all() && of_views.empty();
  rows.stored.add(coverage.stored().within({blocks}));
  rows.missing.add(coverage.gaps(from, to));

  if (const std::set<std::string>& names = coverage.narrower_streams(); !names.empty()) {
    log::info("of those {} of {}, only what these streams take is stored: {}", to_string(selection.task),
              chain.name, printable(join({names.begin(), names.end()}, ", "), 500));
  }
  const bool needs_events = store::is_selected_by_events(selection);
  RangeSet gaps = coverage.gaps(from, to);
  plan.removed[chain.id].add(gaps.within(coverage.removed()));
  gaps.remove(coverage.removed());
  for (const BlockRange gap : gaps.ranges()) {
    plan.gaps.push_back(fmt::format("the export{} is missing {}s {} of {}; index {} first",
                                    stream ? " of the stream " + stream->text : "", unit_of(chain.id),
                                    to_string(gap), chain.name,
                                    needs_events ? "their events and " + to_string(selection.task) : "them"));
  }
}

}  // namespace

TaskCode exported_task(const Invocation& invocation) {
  if (tasks_in(Settings({invocation.line.flags})).size() > 1)
    throw UsageError("--tasks: an export is of one table; give {}", config::task_choices());
  const std::set<TaskCode> tasks = tasks_in(invocation.streams.front());
  const bool is_only_task =
      tasks.size() == 1 && std::ranges::all_of(invocation.streams, [&](const Settings& stream) {
        return tasks_in(stream) == tasks;
      });
  return is_only_task ? *tasks.begin() : TaskCode::events;
}

ExportPlan plan_export(Connection& db, const Invocation& invocation, TaskCode task) {
  const bool one_of_many = invocation.streams.size() > 1 && invocation.line.flags.contains("tasks");
  ExportPlan plan;
  for (const Settings& settings : streams_filling(invocation, task)) {
    const ExportRange range(settings.has("handle") ? Settings({}) : settings, invocation.line);
    const std::vector<Subject> subjects = subjects_of(db, settings, invocation.line, task);
    if (subjects.size() > 1 && range.has_number()) {
      throw UsageError("{} chains are stored, and block numbers are of one; choose it with --chain",
                       subjects.size());
    }
    if (subjects.front().selection.filter.move.handle &&
        (invocation.line.flags.contains("from") || invocation.line.flags.contains("to")))
      throw UsageError("a handle's stream is exported whole; leave out --from and --to");
    // --tasks hides the file's own keys, so only the database tells which of its streams have that table.
    if (one_of_many && subjects.front().coverage.known().empty()) continue;
    for (const Subject& subject : subjects) add_subject(plan, db, subject, range, settings.find("stream"));
  }
  if (plan.rows.empty()) throw UsageError("no stream of the file has stored {}", to_string(task));
  return plan;
}

}  // namespace ethidx::cli
