#include "parameter_indexes.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/known_events.hpp"
#include "ethidx/derive/naming.hpp"

namespace ethidx::config {
namespace {

// Building an index reads every partition, so their number is limited.
constexpr size_t most_indexes_for_a_name = 4;

void add_once(std::vector<ParameterIndex>& indexes, const ParameterIndex& index) {
  if (std::ranges::find(indexes, index) == indexes.end()) indexes.push_back(index);
}

std::vector<ParameterIndex> indexes_on(std::string_view parameter, const std::vector<KnownEvent>& events,
                                       const Value& value) {
  std::vector<ParameterIndex> indexes;
  std::vector<std::string> other_names;
  std::string a_view;
  for (const auto& [event, view] : events) {
    const std::vector<std::string> columns = derive::parameter_columns(*event);
    other_names.insert(other_names.end(), columns.begin(), columns.end());
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] != parameter && event->parameters[i].name != parameter) continue;
      add_once(indexes, {abi::topic_of(*event), event->name, event->anonymous, i + 1,
                         derive::kind_of(event->parameters[i])});
      a_view = view;
    }
  }
  const std::string& event = events.front().declaration->name;
  if (indexes.empty()) {
    const auto nearest = nearest_word(parameter, other_names);
    throw value.wrong("{} has no parameter '{}'; {}", event, printable(parameter, 80),
                      nearest ? fmt::format("did you mean {}?", *nearest)
                              : "it is " + printable(abi::to_string(*events.front().declaration)));
  }
  std::erase_if(indexes, [](const ParameterIndex& index) { return index.kind == ValueKind::json; });
  if (indexes.empty()) throw value.wrong("{} is an array or a tuple, which cannot be indexed", parameter);
  if (indexes.size() > most_indexes_for_a_name) {
    throw value.wrong("{} different events are named {}; choose one by its view, as in {}.{}", indexes.size(),
                      event, a_view, parameter);
  }
  return indexes;
}

}  // namespace

std::vector<ParameterIndex> read_indexes(const Settings& settings, const StreamRequest& request) {
  std::vector<ParameterIndex> indexes;
  for (const Value& value : settings.all("index")) {
    const std::vector<std::string_view> parts = split(trim(value.text), '.');
    if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
      throw value.wrong("'{}' names no parameter; write the event and the parameter, as in Transfer.from",
                        printable(value.text, 80));
    }
    const std::vector<KnownEvent> events =
        events_called(parts[0], value, request.abis, uses_library(settings));
    for (const ParameterIndex& index : indexes_on(parts[1], events, value)) add_once(indexes, index);
  }
  return indexes;
}

}  // namespace ethidx::config
