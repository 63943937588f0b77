#include "ethidx/config/stream_request.hpp"

#include "abi_input.hpp"
#include "ethidx/base/hex.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/address_input.hpp"
#include "ethidx/config/aptos_request.hpp"
#include "ethidx/config/known_events.hpp"
#include "ethidx/store/dataset.hpp"
#include "factory_request.hpp"
#include "parameter_indexes.hpp"

namespace ethidx::config {
namespace {

constexpr size_t longest_stream_name = 200;

Hash32 parse_topic(const Value& value, const Settings& settings) {
  const std::string text = with_hex_prefix(trim(value.text));
  if (const auto topic = parse_hex_as<Hash32>(text)) return *topic;
  if (!parse_hex_as<Address>(text)) {
    throw value.wrong("'{}' is not a topic; give 0x and 64 hex digits, or an address",
                      printable(value.text, 80));
  }
  return as_topic(parse_address(value, settings));
}

/// An event that is written out also tells how to decode it.
std::vector<abi::Declaration> written_events(const Value& value, StreamRequest& request,
                                             const std::set<Address>& addresses) {
  std::vector<abi::Declaration> events;
  try {
    events = abi::parse_source_declaration(value.text);
  } catch (const abi::SyntaxError& error) {
    throw value.wrong("{}", error.what());
  }
  warn_of_source_names(events, value);
  const abi::Declaration& event = events.front();
  if (abi::is_bare(event)) {
    std::ranges::copy(events, std::back_inserter(request.signatures));
    return events;
  }
  // Declarations that compete for the same logs share a name, so a corrected one supersedes the other.
  const std::string claim = fmt::format("{} {} {}", abi::signature_of(event),
                                        std::ranges::count_if(event.parameters, &abi::Parameter::indexed),
                                        default_stream_name({addresses}));
  request.abis.push_back({fmt::format("event_{}", to_hex(keccak256(claim)).substr(2, 8)), events, addresses});
  return events;
}

void add_event(const Value& value, StreamRequest& request, bool use_library) {
  const std::string_view text = trim(value.text);
  if (const auto topic = parse_hex_as<Hash32>(with_hex_prefix(text))) {
    request.filter.topics[0].insert(*topic);
    return;
  }
  if (text.starts_with("0x"))
    throw value.wrong("'{}' is not a topic; give 0x and 64 hex digits", printable(text, 80));
  for (const abi::Declaration& event :
       read_events(value, request, request.filter.addresses.values(), use_library))
    request.filter.topics[0].insert(abi::topic_of(event));
}

void read_accounts(const Settings& settings, Filter& filter) {
  for (const Value& account : settings.all("account")) {
    if (settings.has("factory"))
      throw account.wrong("it does not go with a factory; give it a stream of its own");
    filter.accounts.insert(parse_address(account, settings));
  }
  filter.only_sent = settings.is_on("only-sent");
  if (filter.only_sent && filter.accounts.empty())
    throw settings.find("only-sent").value().wrong("it needs an account; name one with --account");
}

std::optional<Verification> read_verify(const Settings& settings) {
  const Value value = settings.get("verify");
  if (value.text == "auto") return std::nullopt;
  if (const auto level = parse_verification(value.text)) return level;
  throw value.wrong("'{}' is no level; give auto, checked, bloom or receipts", printable(value.text));
}

std::string read_name(const Settings& settings, const StreamRequest& request) {
  const Filter& filter = request.filter;
  const auto value = settings.find("stream");
  if (!value && request.factory)
    throw settings.find("factory").value().wrong("put it in a stream of its own, [streams.NAME]");
  if (!value) return default_stream_name(filter);
  if (value->text.empty() || value->text != printable(value->text, longest_stream_name)) {
    throw value->wrong("a stream's name must be one line of at most {} bytes", longest_stream_name);
  }
  if (value->text == "all" && (!filter.selects_all() || request.factory))
    throw value->wrong("'all' is the unfiltered stream; choose another name");
  return value->text;
}

bool decodes_calls(const std::set<TaskCode>& tasks) {
  return std::ranges::any_of(store::datasets_of(evm_family), [&](const auto& dataset) {
    return dataset->table.has_calls && tasks.contains(dataset->table.task);
  });
}

}  // namespace

std::vector<abi::Declaration> read_events(const Value& value, StreamRequest& request,
                                          const std::set<Address>& addresses, bool use_library) {
  std::vector<abi::Declaration> events;
  if (value.text.find('(') != std::string::npos) {
    events = written_events(value, request, addresses);
  } else {
    for (const KnownEvent& event : events_called(trim(value.text), value, request.abis, use_library))
      events.push_back(*event.declaration);
  }
  const auto anonymous = std::ranges::find_if(events, &abi::Declaration::anonymous);
  if (anonymous == events.end()) return events;
  throw value.wrong("{} is anonymous and has no topic to select; give its contract with --address and --abi",
                    anonymous->name);
}

std::string task_choices() {
  std::vector<std::string> names = store::task_names();
  const std::string last = names.back();
  names.pop_back();
  return join(names, ", ") + " or " + last;
}

std::set<TaskCode> tasks_in(const Settings& settings) {
  std::set<TaskCode> tasks;
  for (const Value& value : settings.all("tasks")) {
    for (const std::string_view name : split(value.text, ',')) {
      const std::string task = to_lower(trim(name));
      if (std::ranges::count(store::task_names(), task) == 0)
        throw value.wrong("'{}' is not a task that ethidx runs; give {}, or several with commas",
                          printable(name), task_choices());
      tasks.emplace(task);
    }
  }
  return tasks;
}

bool uses_library(const Settings& settings) {
  return settings.is_switched_on("library");
}

StreamRequest read_stream_request(const Settings& settings, AbisAre abis_are) {
  if (names_aptos(settings)) {
    StreamRequest request = read_aptos_request(settings);
    request.name = read_name(settings, request);
    return request;
  }
  if (const auto handle = settings.find("handle"))
    throw handle->wrong("only Aptos has handles; give the stream chain = \"aptos\"");
  StreamRequest request{.verify = read_verify(settings), .tasks = tasks_in(settings)};
  if (request.tasks.empty()) request.tasks = {TaskCode::events};
  for (const Value& address : settings.all("address"))
    request.filter.addresses.insert(parse_address(address, settings));
  read_accounts(settings, request.filter);
  for (size_t position = 1; position < max_topics; ++position) {
    for (const Value& topic : settings.all(topic_options.at(position))) {
      request.filter.topics.at(position).insert(parse_topic(topic, settings));
    }
  }
  const bool needs_events = abis_are == AbisAre::for_its_tasks && !decodes_calls(request.tasks);
  for (const Value& file : settings.all("abi"))
    request.abis.push_back(read_abi(file, request.filter.addresses.values(), needs_events));
  for (const Value& event : settings.all("event")) add_event(event, request, uses_library(settings));
  if (settings.has("factory")) request.factory = read_factory(settings, request);
  request.name = read_name(settings, request);
  return request;
}

std::vector<StreamRequest> read_stream_requests(const std::vector<Settings>& streams, AbisAre abis_are) {
  std::vector<StreamRequest> requests;
  std::map<std::string, std::vector<std::string>> contents;
  for (const Settings& settings : streams) {
    StreamRequest& request = requests.emplace_back(read_stream_request(settings, abis_are));
    request.indexes = read_indexes(settings, request);
    for (const abi::Abi& abi : request.abis) {
      if (contents.try_emplace(abi.name, abi::texts_of(abi.events)).first->second ==
          abi::texts_of(abi.events))
        continue;
      throw UsageError(
          "two different ABI files are named '{}', and one would supersede the other; rename one", abi.name);
    }
  }
  return requests;
}

}  // namespace ethidx::config
