#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ethidx::api {

/// One part of a URL, without its escapes. Throws a Problem unless that is text.
std::string decoded_text(std::string_view part);

/// A request's query string. An empty value counts as left out, and whatever is wrong is thrown as a Problem.
class Parameters {
 public:
  /// Among the known names, this lets any others through.
  static constexpr const char* any_other = "*";

  Parameters(std::string_view query, const std::vector<std::string>& known);

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<int64_t> number(const std::string& name, int64_t least, int64_t most) const;
  [[nodiscard]] std::optional<std::string> choice(const std::string& name,
                                                  const std::vector<std::string>& choices) const;

  [[nodiscard]] int64_t limit(int64_t usual = 100) const { return number("limit", 1, 1000).value_or(usual); }
  [[nodiscard]] int64_t offset() const { return number("offset", 0, 100'000).value_or(0); }
  [[nodiscard]] bool descending() const { return choice("order", {"asc", "desc"}) != "asc"; }

  std::vector<std::pair<std::string, std::string>> others;  ///< As they were given. They may repeat.

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace ethidx::api
