#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ethidx/base/errors.hpp"

namespace ethidx::marketplace {

/// A key's value, or each item of its list, as text.
struct Entry {
  std::vector<std::string> items;
  std::string origin;  ///< "shop.toml:12: price"

  template <class... Args>
  [[nodiscard]] UsageError wrong(fmt::format_string<Args...> format, Args&&... args) const {
    return UsageError("{}: {}", origin, fmt::format(format, std::forward<Args>(args)...));
  }
};

/// What a rule does: `step` is an argument of the SQL function of `table`.
struct Action {
  std::string_view name;
  std::string_view table;
  std::string_view step;
  std::string_view status;  ///< Unless the rule has its own. Empty leaves the row's.
};

struct Rule {
  Action action;
  std::map<std::string, Entry, std::less<>> entries;  ///< With those of its common table.
  std::map<std::string, Entry> conditions;            ///< For an expression, the values that it may have.

  [[nodiscard]] const Entry* find(std::string_view key) const;
};

struct Mapping {
  std::optional<Entry> address;
  std::vector<Rule> rules;  ///< In the order of the file.
};

/// Checks the shape and the keys, but not what the values say.
Mapping parse_mapping(std::string_view toml, const std::string& file);

}  // namespace ethidx::marketplace
