#pragma once

#include <filesystem>
#include <map>

#include "ethidx/base/errors.hpp"
#include "ethidx/model/endpoint.hpp"

namespace ethidx::config {

/// One value of a flag, a variable or a key.
struct Value {
  std::string text;
  std::string origin;                      ///< For errors: "--from", "ETH_RPC_URL" or "ethidx.toml:12: from".
  std::filesystem::path folder;            ///< What a path in it is relative to.
  std::optional<EndpointConfig> endpoint;  ///< For a pool entry that is written as a table.

  [[nodiscard]] std::filesystem::path path() const { return folder / text; }
  /// The text of the file that it names.
  [[nodiscard]] std::string read_file(size_t most_bytes) const;

  template <class... Args>
  [[nodiscard]] UsageError wrong(fmt::format_string<Args...> format, Args&&... args) const {
    return UsageError("{}: {}", origin, fmt::format(format, std::forward<Args>(args)...));
  }
};

/// The values of one source, by flag name.
using Layer = std::map<std::string, std::vector<Value>, std::less<>>;

/// Layers of settings, of which the first that has a name decides.
class Settings {
 public:
  explicit Settings(std::vector<Layer> layers) : layers_(std::move(layers)) {}

  [[nodiscard]] std::vector<Value> all(std::string_view name) const;
  [[nodiscard]] std::optional<Value> find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name).has_value(); }
  [[nodiscard]] std::optional<int64_t> number(std::string_view name, int64_t least, int64_t most) const;
  /// For a flag without a value, which is true or false in a file.
  [[nodiscard]] bool is_on(std::string_view name) const;
  /// The first layer that has any of the names.
  [[nodiscard]] Layer layer_with(std::initializer_list<std::string_view> names) const;

 private:
  std::vector<Layer> layers_;
};

}  // namespace ethidx::config
