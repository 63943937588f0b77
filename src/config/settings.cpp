#include "ethidx/config/settings.hpp"

#include "ethidx/base/files.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

Value default_of(const Option& option) {
  return {std::string(option.default_value), fmt::format("--{}", option.name)};
}

}  // namespace

int64_t Value::number(Option::Bounds bounds) const {
  const std::optional<int64_t> parsed = parse_integer(trim(text));
  if (!parsed || *parsed < bounds.least || *parsed > bounds.most) {
    throw wrong("'{}' is not allowed; give a whole number from {} to {}", printable(text), bounds.least,
                bounds.most);
  }
  return *parsed;
}

std::string Value::read_file(size_t most_bytes) const {
  try {
    return read_text_file(path(), most_bytes);
  } catch (const UsageError& error) {
    throw wrong("{}", error.what());
  }
}

bool Settings::is_on(OptionName name) const {
  const auto value = find(name);
  if (value && !value->text.empty() && value->text != "on" && value->text != "off")
    throw value->wrong("give true or false");
  return value && value->text != "off";
}

bool Settings::is_switched_on(DefaultedOption name) const {
  const Value value = get(name);
  if (value.text != "on" && value.text != "off") throw value.wrong("give on or off");
  return value.text == "on";
}

Layer Settings::layer_with(OptionNames names) const {
  for (const Layer& layer : layers_) {
    if (std::ranges::any_of(names, [&](OptionName name) { return layer.contains(name); })) return layer;
  }
  return {};
}

Values Settings::all(OptionName name) const {
  for (const Layer& layer : layers_) {
    if (const auto values = layer.find(name); values != layer.end()) return values->second;
  }
  return {};
}

std::optional<Value> Settings::find(OptionName name) const {
  const Values values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

Value Settings::get(DefaultedOption name) const {
  return find(name.option()).value_or(default_of(name.option()));
}

std::optional<int64_t> Settings::number(NumberOption name) const {
  const Option& option = name.option();
  if (!has(option) && option.default_value.empty()) return std::nullopt;
  return find(option).value_or(default_of(option)).number(option.bounds);
}

}  // namespace ethidx::config
