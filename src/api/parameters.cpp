#include "parameters.hpp"

#include <algorithm>

#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "problem.hpp"

namespace ethidx::api {
namespace {

std::string decoded(std::string_view part) {
  std::string spaced(part);
  std::ranges::replace(spaced, '+', ' ');
  return decoded_text(spaced);
}

}  // namespace

std::string decoded_text(std::string_view part) {
  std::string text = percent_decoded(part);
  std::string clean;
  append_clean_utf8(clean, text);
  if (clean != text) throw Problem(bad_request, "a parameter holds a NUL or is not UTF-8");
  return text;
}

Parameters::Parameters(std::string_view query, const std::vector<std::string>& known) {
  for (const std::string_view pair : split(query, '&')) {
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = decoded(pair.substr(0, equals));
    const std::string value = decoded(pair.substr(std::min(equals + 1, pair.size())));
    const bool is_known = name != any_other && std::ranges::count(known, name) > 0;
    if (!is_known && std::ranges::count(known, any_other) > 0) {
      others.emplace_back(name, value);
      continue;
    }
    if (!is_known) {
      throw Problem(bad_request, "there is no parameter '{}'; this route takes {}", printable(name, 40),
                    known.empty() ? "none" : join(known, ", "));
    }
    if (!values_.emplace(name, trim(value)).second) throw Problem(bad_request, "`{}` is given twice", name);
  }
}

std::optional<std::string> Parameters::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() || found->second.empty() ? std::nullopt : std::optional(found->second);
}

std::optional<int64_t> Parameters::number(const std::string& name, int64_t least, int64_t most) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  const auto value = parse_integer(*given);
  if (!value || *value < least || *value > most)
    throw Problem(bad_request, "`{}` must be a whole number from {} to {}", name, least, most);
  return value;
}

std::optional<std::string> Parameters::choice(const std::string& name,
                                              const std::vector<std::string>& choices) const {
  auto given = text(name);
  if (given && std::ranges::find(choices, *given) == choices.end())
    throw Problem(bad_request, "`{}` must be one of {}", name, join(choices, ", "));
  return given;
}

}  // namespace ethidx::api
