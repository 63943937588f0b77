#include "ethidx/config/config_file.hpp"

#include <sstream>

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/toml.hpp"
#include "ethidx/config/command_line.hpp"
#include "ethidx/config/endpoint_entry.hpp"

namespace ethidx::config {
namespace {

constexpr size_t most_config_bytes = 16 << 20;

std::string key_of(std::string_view flag) {
  std::string key(flag);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string with_variables(std::string_view text, const Value& place) {
  std::string expanded;
  for (size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) throw place.wrong("a ${{ is not closed");
    const std::string name(text.substr(start + 2, end - start - 2));
    const char* const value = std::getenv(name.c_str());
    if (value == nullptr) throw place.wrong("the variable {} is not set", printable(name));
    expanded.append(text.substr(0, start)).append(value);
    text.remove_prefix(end + 1);
  }
  return expanded.append(text);
}

void expand_strings(toml::table& table, const Value& place) {
  for (auto&& [key, node] : table) {
    if (auto* text = node.as_string()) *text = with_variables(text->get(), place);
    if (auto* inner = node.as_table()) expand_strings(*inner, place);
  }
}

EndpointConfig endpoint_in(toml::table table, const Value& place) {
  const std::vector<std::string> keys{"url", "name", "active", "headers", "slots", "rate"};
  for (const auto& [key, node] : table) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      throw place.wrong("an entry has no key '{}'; it may have {}", printable(key.str()), join(keys, ", "));
    }
  }
  expand_strings(table, place);
  std::ostringstream json;
  json << toml::json_formatter(table);
  try {
    return parse_endpoint_entry(json.str());
  } catch (const UsageError& error) {
    throw place.wrong("{}", error.what());
  }
}

class Reader {
 public:
  explicit Reader(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] Layer layer(const toml::table& table, Flag::Scope scope) const {
    Layer values;
    for (const auto& [key, node] : table) {
      const bool is_section =
          scope == Flag::Scope::process && (key == "chains" || key == "streams" || key == "projections");
      if (is_section) continue;
      if (key == "factory" || key == "handle") {
        add_inline_table(key, node, values);
        continue;
      }
      const Flag flag = flag_for(key, scope);
      values[std::string(flag.name)] =
          list(key, node, flag.arity == Flag::Arity::many || flag.name == "tasks");
    }
    return values;
  }

  [[nodiscard]] std::map<std::string, Layer> sections(const toml::table& file, std::string_view name,
                                                      Flag::Scope scope) const {
    std::map<std::string, Layer> layers;
    const auto found = file.find(name);
    if (found == file.end()) return layers;
    const auto misshapen = place(found->first, found->second).wrong("write each as a table, [{}.NAME]", name);
    if (!found->second.is_table()) throw UsageError(misshapen);
    for (const auto& [key, node] : *found->second.as_table()) {
      if (!node.is_table()) throw UsageError(misshapen);
      Layer& section = layers[std::string(key.str())] =
          name == "projections" ? projection(*node.as_table()) : layer(*node.as_table(), scope);
      Value own_name = place(key, node);
      own_name.text = key.str();
      section[scope == Flag::Scope::chain ? "chain" : "stream"] = {own_name};
      if (scope == Flag::Scope::stream) section["section"] = {own_name};
    }
    return layers;
  }

 private:
  [[nodiscard]] Value place(const toml::key& key, const toml::node& node) const {
    return {
        .origin = fmt::format("{}:{}: {}", path_.string(), node.source().begin.line, printable(key.str())),
        .folder = path_.parent_path()};
  }

  [[nodiscard]] Layer projection(const toml::table& table) const {
    const std::vector<std::string> keys{"use", "streams", "partial", "mapping"};
    Layer values;
    for (const auto& [key, node] : table) {
      if (std::ranges::find(keys, key.str()) == keys.end()) throw unknown_key(key, path_.string(), keys);
      values[std::string(key.str())] = list(key, node, key == "streams");
    }
    return values;
  }

  /// Its keys become `factory.address` and so on.
  void add_inline_table(const toml::key& key, const toml::node& node, Layer& values) const {
    using Keys = std::vector<std::string>;
    const bool is_factory = key == "factory";
    const Keys keys =
        is_factory ? Keys{"address", "event", "parameter", "from"} : Keys{"account", "struct", "field"};
    const char* const example =
        is_factory ? R"(address = "0x...", event = "PairCreated", parameter = "pair")"
                   : R"(account = "0x...", struct = "0x...::module::Name", field = "buy_events")";
    if (!node.is_table()) throw place(key, node).wrong("write it as {{ {} }}", example);
    values[std::string(key.str())] = {place(key, node)};
    for (const auto& [name, inner] : *node.as_table()) {
      if (std::ranges::find(keys, name.str()) == keys.end()) throw unknown_key(name, path_.string(), keys);
      values[fmt::format("{}.{}", key.str(), name.str())] =
          list(name, inner, name == "address" || name == "event");
    }
  }

  [[nodiscard]] std::vector<Value> list(const toml::key& key, const toml::node& node, bool repeats) const {
    const toml::array* const items = node.as_array();
    if (items == nullptr) return {value(key, node)};
    if (!repeats) throw place(key, node).wrong("it takes one value, not a list");
    if (items->empty()) throw place(key, node).wrong("the list is empty; fill it or leave the key out");
    std::vector<Value> values;
    values.reserve(items->size());
    for (const toml::node& item : *items) values.push_back(value(key, item));
    return values;
  }

  [[nodiscard]] Flag flag_for(const toml::key& key, Flag::Scope scope) const {
    if (scope == Flag::Scope::chain && key == "id") return {"id", scope, Flag::Arity::one};
    std::vector<std::string> allowed;
    if (scope == Flag::Scope::process) allowed = {"chains", "streams", "projections"};
    for (const Flag& flag : known_flags()) {
      if (flag.scope < scope) continue;
      if (key_of(flag.name) == key.str()) return flag;
      allowed.push_back(key_of(flag.name));
    }
    allowed.insert(allowed.end(), {"factory", "handle"});
    throw unknown_key(key, path_.string(), allowed);
  }

  [[nodiscard]] Value value(const toml::key& key, const toml::node& node) const {
    Value read = place(key, node);
    if (const auto* text = node.as_string()) {
      read.text = with_variables(text->get(), read);
    } else if (const auto* number = node.as_integer()) {
      read.text = std::to_string(number->get());
    } else if (const auto* truth = node.as_boolean()) {
      read.text = truth->get() ? "on" : "off";
    } else if (const auto* date = node.as_date()) {
      read.text = fmt::format("{:04}-{:02}-{:02}", date->get().year, date->get().month, date->get().day);
    } else if (node.is_table() && key == "rpc") {
      read.endpoint = endpoint_in(*node.as_table(), read);
    } else {
      throw read.wrong("give it as a string or a whole number");
    }
    return read;
  }

  std::filesystem::path path_;
};

}  // namespace

ConfigFile read_config_file(const std::filesystem::path& path) {
  const toml::table file = parse_toml(read_text_file(path, most_config_bytes), path.string());
  const Reader reader(path);
  return {reader.layer(file, Flag::Scope::process), reader.sections(file, "chains", Flag::Scope::chain),
          reader.sections(file, "streams", Flag::Scope::stream),
          reader.sections(file, "projections", Flag::Scope::stream)};
}

}  // namespace ethidx::config
