#include "factory_request.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/config/address_input.hpp"

namespace ethidx::config {
namespace {

/// An address among an event's parameters, or among the fields of its structs.
struct AddressField {
  std::string name;  ///< Such as `terms.feed`.
  Announcement announcement;
};

/// An unnamed parameter goes by its column in `events`, and an unnamed field likewise by its position.
std::string name_or_position(const std::string& name, size_t place) {
  return name.empty() ? fmt::format("param_{}", place + 1) : name;
}

/// `field` is where the head of a value of this type is.
void add_address_fields(const abi::Type& type, AddressField field, std::vector<AddressField>& fields) {
  if (type.kind == abi::Kind::address) fields.push_back(field);
  if (type.kind != abi::Kind::tuple) return;
  Announcement& place = field.announcement;
  if (type.dynamic) place.then.push_back(0);
  for (size_t i = 0; i < type.children.size(); ++i) {
    add_address_fields(type.children[i],
                       {field.name + "." + name_or_position(type.component_names[i], i), place}, fields);
    (place.then.empty() ? place.word : place.then.back()) += type.children[i].head_size / abi::word_size;
  }
}

std::vector<AddressField> address_fields(const abi::Declaration& event) {
  const auto indexed = static_cast<size_t>(std::ranges::count_if(event.parameters, &abi::Parameter::indexed));
  const Hash32 topic = abi::topic_of(event);
  std::vector<AddressField> fields;
  size_t next_topic = 0;
  size_t next_in_data = indexed;
  for (size_t i = 0; i < event.parameters.size(); ++i) {
    const auto& [type, name, is_indexed] = event.parameters[i];
    const size_t word = is_indexed ? next_topic++ : next_in_data;
    if (!is_indexed) next_in_data += type.head_size / abi::word_size;
    // Of an indexed struct, the log has only the hash.
    if (!is_indexed || type.is_word())
      add_address_fields(type, {name_or_position(name, i), {topic, 1 + indexed, word}}, fields);
  }
  return fields;
}

}  // namespace

FactoryRule read_factory(const Settings& settings, StreamRequest& request) {
  const Settings own({settings.layer_with({"factory"})});
  const Value whole = own.find("factory").value();
  for (const OptionName name : OptionNames{"factory.address", "factory.event", "factory.parameter"}) {
    if (!own.has(name)) throw whole.wrong("it needs the key '{}'", name.member());
  }
  if (const auto address = settings.find("address"))
    throw address->wrong(
        "a factory's stream takes its addresses from the factory; give these a stream of their own");

  FactoryRule rule;
  for (const Value& address : own.all("factory.address"))
    rule.addresses.insert(parse_address(address, settings));
  const Value parameter = own.find("factory.parameter").value();
  std::set<std::tuple<Hash32, size_t, size_t, std::vector<size_t>>> found;
  for (const Value& named : own.all("factory.event")) {
    std::set<std::string> addresses;
    for (const abi::Declaration& event :
         read_events(named, request, rule.addresses, uses_library(settings))) {
      if (abi::is_bare(event)) throw named.wrong("give the parameters' names, and say which are indexed");
      for (const auto& [name, one] : address_fields(event)) {
        addresses.insert(name);
        if (name == trim(parameter.text)) found.emplace(one.topic, one.topic_count, one.word, one.then);
      }
    }
    if (addresses.contains(std::string(trim(parameter.text)))) continue;
    const std::vector<std::string> names(addresses.begin(), addresses.end());
    const auto nearest = nearest_word(trim(parameter.text), names);
    throw parameter.wrong("{} has no address named '{}'; {}", printable(named.text, 80),
                          printable(parameter.text, 80),
                          nearest         ? fmt::format("did you mean '{}'?", *nearest)
                          : names.empty() ? "it has none outside arrays and indexed structs"
                                          : "it has " + join(names, ", "));
  }
  for (const auto& [topic, topic_count, word, then] : found)
    rule.announcements.push_back({topic, topic_count, word, then});
  return rule;
}

}  // namespace ethidx::config
