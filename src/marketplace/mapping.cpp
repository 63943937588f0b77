#include "ethidx/marketplace/mapping.hpp"

#include <algorithm>
#include <set>

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "statement.hpp"

namespace ethidx::marketplace {
namespace {

using projection::Files;

constexpr size_t most_mapping_bytes = 1 << 18;
constexpr size_t most_events_of_a_rule = 10;
/// Its events hold lists of items and report a matched trade twice, which takes SQL and not rules.
constexpr std::string_view seaport = "seaport";

Files fixed_files() {
  const Files parts = projection::embedded_folder(marketplace_files());
  const auto book = [&](const char* table, const char* maker, const char* open) {
    return fmt::format(fmt::runtime(parts.at("book.sql")), fmt::arg("table", table), fmt::arg("maker", maker),
                       fmt::arg("open", open));
  };
  return {{std::string(projection::tables_file), parts.at("tables.sql")},
          {std::string(projection::functions_file),
           join({parts.at("values.sql"), parts.at("sales.sql"), book("orders", "seller", "listing"),
                 book("offers", "buyer", "created")},
                "\n\n")}};
}

std::string evm_file(const Rule& rule, const std::string& written, const Entry& place,
                     const std::string& market, const Target& target) {
  if (rule.find("handle") || written.find("::") != std::string::npos)
    throw place.wrong("this is for Aptos, but the projection's streams are of an EVM chain");
  abi::Declaration event;
  try {
    event = written.find('(') == std::string::npos ? target.event_called(written, place.origin)
                                                   : abi::parse_declaration(written);
  } catch (const abi::SyntaxError& error) {
    throw place.wrong("{}", error.what());
  }
  if (event.anonymous) throw place.wrong("an anonymous event has no topic by which to find its logs");
  const std::string statement = statement_of(rule, &event, market);
  for (abi::Parameter& parameter : event.parameters) parameter.name.clear();
  return fmt::format("-- event: {}\n{}", abi::to_string(event), statement);
}

bool is_move_address(std::string_view text) {
  return text.starts_with("0x") && text.size() > 2 && text.size() <= 66 &&
         text.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos;
}

std::string aptos_file(const Rule& rule, std::string written, const Entry& place, const std::string& market,
                       const std::optional<Entry>& address) {
  if (written.find('(') != std::string::npos)
    throw place.wrong("this is an EVM event, but the projection's streams are of Aptos");
  const bool by_handle = rule.find("handle") != nullptr;
  const auto misspelled =
      place.wrong("'{}' is not of the form {}", printable(written),
                  by_handle ? "field or [0x...::]module::Struct.field" : "[0x...::]module::Struct");
  if (written != printable(written, 1000)) throw UsageError(misspelled);
  const size_t first_end = written.find("::");
  if (written.starts_with("0x")) {
    if (!is_move_address(written.substr(0, first_end))) throw UsageError(misspelled);
  } else if (address && first_end != std::string::npos) {
    written = address->items.front() + "::" + written;
  }
  const std::string selector = fmt::format("-- {}: {}\n", by_handle ? "handle" : "event", written);
  try {
    projection::read_handlers({{"rule.sql", selector}}, true);
  } catch (const UsageError&) {
    throw UsageError(misspelled);
  }
  return selector + statement_of(rule, nullptr, market);
}

Files files_of(const Mapping& mapping, const std::string& market, const Target& target) {
  if (mapping.address && !target.has_move_events)
    throw mapping.address->wrong(
        "this is for Aptos; on an EVM chain, the streams' addresses choose the contracts");
  if (mapping.address && !is_move_address(mapping.address->items.front()))
    throw mapping.address->wrong("give 0x and 1 to 64 hex digits, in quotes");

  Files files = fixed_files();
  int number = 0;
  std::set<std::string> distinct;
  for (const Rule& rule : mapping.rules) {
    const Entry& events = rule.find("event") ? *rule.find("event") : *rule.find("handle");
    if (events.items.size() > most_events_of_a_rule)
      throw events.wrong("it may name {}", most_events_of_a_rule);
    ++number;
    char letter = 'a';
    for (const std::string& event : events.items) {
      const std::string sql = target.has_move_events
                                  ? aptos_file(rule, event, events, market, mapping.address)
                                  : evm_file(rule, event, events, market, target);
      if (!distinct.insert(sql).second)
        throw events.wrong("the same rule would be applied to this event twice");
      // The engine runs files in the order of their names, and its errors name them.
      files[fmt::format("rule-{:03}{}-{}.sql", number, letter++, rule.action.name)] = sql;
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> shipped_mappings() {
  std::vector<std::string> names{std::string(seaport)};
  for (const EmbeddedFile& file : mapping_files())
    names.push_back(std::filesystem::path(file.name).stem().string());
  std::ranges::sort(names);
  return names;
}

Files shipped_mapping(const std::string& name, const Target& target) {
  if (name != seaport) {
    const std::string file = name + ".toml";
    return files_of(parse_mapping(projection::embedded_folder(mapping_files()).at(file), file), name, target);
  }
  if (target.has_move_events)
    throw UsageError("seaport is for EVM chains, but the projection's streams are of Aptos");
  Files files = projection::embedded_folder(seaport_files());
  files.merge(fixed_files());
  return files;
}

Files read_mapping(const std::filesystem::path& file, const Target& target) {
  return files_of(parse_mapping(read_text_file(file, most_mapping_bytes), file.string()),
                  file.stem().string(), target);
}

}  // namespace ethidx::marketplace
