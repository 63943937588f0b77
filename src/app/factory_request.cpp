#include "factory_request.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::app {
namespace {

/// Where the event keeps the parameter at `place`.
Announcement announcement_of(const abi::Declaration& event, size_t place) {
  const auto& parameters = event.parameters;
  const auto indexed = static_cast<size_t>(std::ranges::count_if(parameters, &abi::Parameter::indexed));
  const bool is_indexed = parameters[place].indexed;
  Announcement announcement{abi::topic_of(event), 1 + indexed, is_indexed ? 0 : indexed};
  for (const abi::Parameter& earlier : std::span(parameters).first(place)) {
    if (earlier.indexed == is_indexed)
      announcement.word += is_indexed ? 1 : earlier.type.head_size / abi::word_size;
  }
  return announcement;
}

/// An unnamed parameter goes by its column in `events`.
std::string name_of(const abi::Declaration& event, size_t place) {
  const std::string& name = event.parameters[place].name;
  return name.empty() ? fmt::format("param_{}", place + 1) : name;
}

}  // namespace

FactoryRule read_factory(const Settings& settings, StreamRequest& request) {
  const Settings own({settings.layer_with({"factory"})});
  const Value whole = own.find("factory").value();
  for (const char* key : {"address", "event", "parameter"}) {
    if (!own.has(fmt::format("factory.{}", key))) throw whole.wrong("it needs the key '{}'", key);
  }
  if (const auto address = settings.find("address"))
    throw address->wrong(
        "a factory's stream takes its addresses from the factory; give these a stream of their own");

  FactoryRule rule;
  for (const Value& address : own.all("factory.address")) rule.addresses.insert(parse_address(address));
  const Value parameter = own.find("factory.parameter").value();
  std::set<std::tuple<Hash32, size_t, size_t>> found;
  for (const Value& named : own.all("factory.event")) {
    std::set<std::string> addresses;
    for (const abi::Declaration& event :
         read_events(named, request, rule.addresses, uses_library(settings))) {
      if (abi::is_bare(event)) throw named.wrong("give the parameters' names, and say which are indexed");
      for (size_t place = 0; place < event.parameters.size(); ++place) {
        if (event.parameters[place].type.kind != abi::Kind::address) continue;
        addresses.insert(name_of(event, place));
        const Announcement one = announcement_of(event, place);
        if (name_of(event, place) == trim(parameter.text))
          found.emplace(one.topic, one.topic_count, one.word);
      }
    }
    if (addresses.contains(std::string(trim(parameter.text)))) continue;
    const std::vector<std::string> names(addresses.begin(), addresses.end());
    const auto nearest = nearest_word(trim(parameter.text), names);
    throw parameter.wrong("{} has no address named '{}'; {}", printable(named.text, 80),
                          printable(parameter.text, 80),
                          nearest         ? fmt::format("did you mean '{}'?", *nearest)
                          : names.empty() ? "it has no address at all"
                                          : "it has " + join(names, ", "));
  }
  for (const auto& [topic, topic_count, word] : found)
    rule.announcements.push_back({topic, topic_count, word});
  return rule;
}

}  // namespace ethidx::app
