#include "ethidx/config/settings.hpp"

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {

std::string Value::read_file(size_t most_bytes) const {
  try {
    return read_text_file(path(), most_bytes);
  } catch (const UsageError& error) {
    throw wrong("{}", error.what());
  }
}

bool Settings::is_on(std::string_view name) const {
  const auto value = find(name);
  if (value && !value->text.empty() && value->text != "on" && value->text != "off")
    throw value->wrong("give true or false");
  return value && value->text != "off";
}

Layer Settings::layer_with(std::initializer_list<std::string_view> names) const {
  for (const Layer& layer : layers_) {
    if (std::ranges::any_of(names, [&](std::string_view name) { return layer.contains(name); })) return layer;
  }
  return {};
}

std::vector<Value> Settings::all(std::string_view name) const {
  for (const Layer& layer : layers_) {
    if (const auto values = layer.find(name); values != layer.end()) return values->second;
  }
  return {};
}

std::optional<Value> Settings::find(std::string_view name) const {
  const std::vector<Value> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<int64_t> Settings::number(std::string_view name, int64_t least, int64_t most) const {
  const std::optional<Value> value = find(name);
  if (!value) return std::nullopt;
  const std::optional<int64_t> parsed = parse_integer(trim(value->text));
  if (!parsed || *parsed < least || *parsed > most) {
    throw value->wrong("'{}' is not allowed; give a whole number from {} to {}", printable(value->text),
                       least, most);
  }
  return parsed;
}

}  // namespace ethidx::config
