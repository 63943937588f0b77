#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "ethidx/base/errors.hpp"
#include "ethidx/config/option_name.hpp"
#include "ethidx/model/endpoint.hpp"

namespace ethidx::config {

/// One value of a flag, a variable or a key.
struct Value {
  std::string text;
  std::string origin;  ///< For errors: "--from", "ETH_RPC_URL" or "ethidx.toml:12: from".
  std::string folder;  ///< What a path in it is relative to.
  std::shared_ptr<const EndpointConfig> endpoint;  ///< For a pool entry that is written as a table.
  bool is_from_file = false;

  [[nodiscard]] std::filesystem::path path() const { return std::filesystem::path(folder) / text; }
  /// The text of the file that it names.
  [[nodiscard]] std::string read_file(size_t most_bytes) const;
  /// Throws UsageError unless it is a whole number within the bounds.
  [[nodiscard]] int64_t number(Option::Bounds bounds) const;

  template <class... Args>
  [[nodiscard]] UsageError wrong(fmt::format_string<Args...> format, Args&&... args) const {
    return UsageError("{}: {}", origin, fmt::format(format, std::forward<Args>(args)...));
  }
};

/// The values of one name. Copies share them, since a list may have 100,000 and settings are copied freely.
class Values {
 public:
  Values() : Values(std::vector<Value>()) {}
  Values(std::initializer_list<Value> values) : Values(std::vector(values)) {}
  explicit Values(std::vector<Value> values)
      : values_(std::make_shared<const std::vector<Value>>(std::move(values))) {}

  [[nodiscard]] auto begin() const { return values_->begin(); }
  [[nodiscard]] auto end() const { return values_->end(); }
  [[nodiscard]] size_t size() const { return values_->size(); }
  [[nodiscard]] bool empty() const { return values_->empty(); }
  [[nodiscard]] const Value& front() const { return values_->front(); }
  [[nodiscard]] const Value& back() const { return values_->back(); }

 private:
  std::shared_ptr<const std::vector<Value>> values_;
};

/// The values of one source, by flag name.
using Layer = std::map<OptionName, Values>;

/// Layers of settings, of which the first that has a name decides.
class Settings {
 public:
  explicit Settings(std::vector<Layer> layers) : layers_(std::move(layers)) {}

  [[nodiscard]] Values all(OptionName name) const;
  [[nodiscard]] std::optional<Value> find(OptionName name) const;
  [[nodiscard]] bool has(OptionName name) const { return find(name).has_value(); }
  /// The value that is given, or else the option's default.
  [[nodiscard]] Value get(DefaultedOption name) const;
  /// The value that is given, or else the option's default if it has one. It is checked against the bounds.
  [[nodiscard]] std::optional<int64_t> number(NumberOption name) const;
  /// For a flag without a value, which is true or false in a file.
  [[nodiscard]] bool is_on(OptionName name) const;
  /// For an option whose value is `on` or `off`.
  [[nodiscard]] bool is_switched_on(DefaultedOption name) const;
  /// The first layer that has any of the names.
  [[nodiscard]] Layer layer_with(OptionNames names) const;

 private:
  std::vector<Layer> layers_;
};

}  // namespace ethidx::config
