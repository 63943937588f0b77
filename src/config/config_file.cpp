#include "ethidx/config/config_file.hpp"

#include <sstream>

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/toml.hpp"
#include "ethidx/config/endpoint_entry.hpp"

namespace ethidx::config {
namespace {

constexpr size_t most_config_bytes = 16 << 20;

std::string key_of(std::string_view flag) {
  std::string key(flag);
  std::ranges::replace(key, '-', '_');
  return key;
}

const FileKey* file_key(std::string_view name, FileKey::Place place) {
  const auto* const key = std::ranges::find(file_key_table, name, &FileKey::name);
  return key != file_key_table.end() && key->place == place ? key : nullptr;
}

/// The names of those that start with `prefix`, without it.
std::vector<std::string> file_keys_in(FileKey::Place place, std::string_view prefix = "") {
  std::vector<std::string> names;
  for (const FileKey& key : file_key_table) {
    if (key.place == place && key.name.starts_with(prefix))
      names.emplace_back(key.name.substr(prefix.size()));
  }
  return names;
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
  const std::vector<std::string> keys{"url", "name", "active", "headers", "slots", "rate", "daily_calls"};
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

  [[nodiscard]] Layer layer(const toml::table& table, Option::Scope scope) const {
    Layer values;
    for (const auto& [key, node] : table) {
      const bool is_section = scope == Option::Scope::process && (key == "chains" || key == "streams" ||
                                                                  key == "projections" || key == "webhooks");
      if (is_section) continue;
      if (const FileKey* const own = file_key(key.str(), FileKey::Place::inline_table)) {
        add_inline_table(*own, key, node, values);
      } else if (const FileKey* const of_chain = file_key(key.str(), FileKey::Place::chain);
                 of_chain != nullptr && scope == Option::Scope::chain) {
        values[*of_chain] = list(key, node, of_chain->arity);
      } else {
        const Option& option = option_for(key, scope);
        values[option] = list(key, node, option.arity);
      }
    }
    return values;
  }

  [[nodiscard]] std::map<std::string, Layer> sections(const toml::table& file, std::string_view name,
                                                      Option::Scope scope) const {
    std::map<std::string, Layer> layers;
    const auto found = file.find(name);
    if (found == file.end()) return layers;
    const auto misshapen = place(found->first, found->second).wrong("write each as a table, [{}.NAME]", name);
    if (!found->second.is_table()) throw UsageError(misshapen);
    for (const auto& [key, node] : *found->second.as_table()) {
      if (!node.is_table()) throw UsageError(misshapen);
      Layer& section = layers[std::string(key.str())] =
          name == "projections" ? own_keys(*node.as_table(), FileKey::Place::projection)
          : name == "webhooks"  ? own_keys(*node.as_table(), FileKey::Place::webhook, "webhook.")
                                : layer(*node.as_table(), scope);
      Value own_name = place(key, node);
      own_name.text = key.str();
      section[scope == Option::Scope::chain ? OptionName("chain") : OptionName("stream")] = {own_name};
      if (scope == Option::Scope::stream) section["section"] = {own_name};
    }
    return layers;
  }

 private:
  [[nodiscard]] Value place(const toml::key& key, const toml::node& node) const {
    return {
        .origin = fmt::format("{}:{}: {}", path_.string(), node.source().begin.line, printable(key.str())),
        .folder = path_.parent_path(),
        .is_from_file = true};
  }

  /// For a section whose keys are no options.
  [[nodiscard]] Layer own_keys(const toml::table& table, FileKey::Place section,
                               const std::string& prefix = "") const {
    Layer values;
    for (const auto& [key, node] : table) {
      const FileKey* const known = file_key(prefix + std::string(key.str()), section);
      if (known == nullptr) throw unknown_key(key, path_.string(), file_keys_in(section, prefix));
      values[*known] = list(key, node, known->arity);
    }
    return values;
  }

  /// Its members become `factory.address` and so on.
  void add_inline_table(const FileKey& table, const toml::key& key, const toml::node& node,
                        Layer& values) const {
    if (!node.is_table()) throw place(key, node).wrong("write it as {{ {} }}", table.example);
    values[table] = {place(key, node)};
    const std::string prefix = fmt::format("{}.", table.name);
    for (const auto& [name, inner] : *node.as_table()) {
      const FileKey* const member = file_key(prefix + std::string(name.str()), FileKey::Place::member);
      if (member == nullptr)
        throw unknown_key(name, path_.string(), file_keys_in(FileKey::Place::member, prefix));
      values[*member] = list(name, inner, member->arity);
    }
  }

  [[nodiscard]] Values list(const toml::key& key, const toml::node& node, Option::Arity arity) const {
    const toml::array* const items = node.as_array();
    if (items == nullptr) return {value(key, node)};
    if (arity == Option::Arity::one) throw place(key, node).wrong("it takes one value, not a list");
    if (items->empty()) throw place(key, node).wrong("the list is empty; fill it or leave the key out");
    std::vector<Value> values;
    values.reserve(items->size());
    for (const toml::node& item : *items) values.push_back(value(key, item));
    return Values(std::move(values));
  }

  [[nodiscard]] const Option& option_for(const toml::key& key, Option::Scope scope) const {
    std::vector<std::string> allowed;
    if (scope == Option::Scope::process) allowed = {"chains", "streams", "projections", "webhooks"};
    for (const Option& option : option_table) {
      if (option.scope < scope) continue;
      if (key_of(option.name) == key.str()) return option;
      allowed.push_back(key_of(option.name));
    }
    std::ranges::move(file_keys_in(FileKey::Place::inline_table), std::back_inserter(allowed));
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
      read.endpoint = std::make_shared<EndpointConfig>(endpoint_in(*node.as_table(), read));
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
  return {reader.layer(file, Option::Scope::process), reader.sections(file, "chains", Option::Scope::chain),
          reader.sections(file, "streams", Option::Scope::stream),
          reader.sections(file, "projections", Option::Scope::stream),
          reader.sections(file, "webhooks", Option::Scope::stream)};
}

}  // namespace ethidx::config
