#include "ethidx/config/endpoint_entry.hpp"

#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>
#include <charconv>
#include <cmath>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/secrets.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/net/http_client.hpp"

namespace ethidx::config {
namespace {

namespace json = boost::json;

constexpr size_t most_endpoints = 1000;
constexpr int64_t most_slots = 1000;
constexpr int64_t most_daily_calls = 1'000'000'000'000;
// A name may well repeat a word of the path, such as "ethereum".
constexpr size_t shortest_key_in_name = 16;

json::value parse_json(std::string_view text) {
  json::parser parser({}, {.max_depth = 32, .allow_comments = true, .allow_trailing_commas = true});
  json::error_code problem;
  const size_t read = parser.write(text, problem);
  if (!problem) return parser.release();
  throw UsageError("line {} is not valid JSON: {}", line_number(text, read), problem.message());
}

/// A member that is null counts as left out.
const json::value* member(const json::object& entry, std::string_view key) {
  const json::value* const value = entry.if_contains(key);
  return value == nullptr || value->is_null() ? nullptr : value;
}

/// It may be in quotes. 0 if it is no number.
double number_of(const json::value& value) {
  if (!value.is_string()) return value.is_number() ? value.to_number<double>() : 0;
  const std::string_view text = trim(value.get_string());
  double number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

std::optional<int64_t> count_in(const json::object& entry, std::string_view key, int64_t most) {
  const json::value* const value = member(entry, key);
  if (value == nullptr) return std::nullopt;
  const double count = number_of(*value);
  if (!(count >= 1 && count <= static_cast<double>(most)) || count != std::floor(count))
    throw UsageError("`{}` must be a whole number from 1 to {}", key, most);
  return static_cast<int64_t>(count);
}

bool truth_of(const json::value& value) {
  if (value.is_bool()) return value.get_bool();
  if (value == "true" || value == 1) return true;
  if (value == "false" || value == 0) return false;
  throw UsageError("`active` must be true or false");
}

std::vector<std::string> headers_of(const json::value& value) {
  if (!value.is_object()) throw UsageError("`headers` must map names to strings");
  std::vector<std::string> headers;
  for (const auto& [name, content] : value.get_object()) {
    if (!content.is_string()) throw UsageError("`headers` must map names to strings");
    const std::string header = fmt::format("{}: {}", std::string_view(name), trim(content.get_string()));
    const bool has_control =
        std::ranges::any_of(header, [](char letter) { return static_cast<uint8_t>(letter) < ' '; });
    if (name.empty() || name.find_first_of(": ") != std::string_view::npos || has_control) {
      throw UsageError("a header has a line break in it, or a name that is not one word");
    }
    headers.push_back(header);
  }
  return headers;
}

EndpointConfig entry_of(const json::value& value) {
  if (value.is_string()) return checked_endpoint({.url = std::string(value.get_string()), .slots = 0});
  const json::value* const url = value.is_object() ? member(value.get_object(), "url") : nullptr;
  if (url == nullptr || !url->is_string()) throw UsageError("it has no `url`");

  const json::object& entry = value.get_object();
  EndpointConfig endpoint{.url = std::string(url->get_string()), .slots = 0};
  if (const auto* name = member(entry, "name"); name != nullptr && name->is_string())
    endpoint.name = name->get_string();
  if (const auto* active = member(entry, "active")) endpoint.active = truth_of(*active);
  if (const auto* headers = member(entry, "headers")) endpoint.headers = headers_of(*headers);
  endpoint.slots = static_cast<int>(count_in(entry, "slots", most_slots).value_or(0));
  // Other keys are ignored, but a misspelt limit would cost money.
  for (const auto& [key, unused] : entry) {
    if (key != "daily_calls" && nearest_word(to_lower(key), {"daily_calls"}))
      throw UsageError("it has the key `{}`; did you mean `daily_calls`?", printable(key));
  }
  endpoint.daily_calls = count_in(entry, "daily_calls", most_daily_calls);
  if (const auto* rate = member(entry, "rate")) {
    endpoint.calls_per_second = number_of(*rate);
    if (!(endpoint.calls_per_second >= 0.001 && endpoint.calls_per_second <= 1e9)) {
      throw UsageError("`rate` must be a positive number of calls a second");
    }
  }
  return checked_endpoint(std::move(endpoint));
}

/// A line of a plain list, less its comment and the quotes or comma that it was pasted with.
std::string_view url_in(std::string_view line) {
  if (line.starts_with('#') || line.starts_with("//")) return {};
  line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
  while (!line.empty() && std::string_view("\"',;").find(line.back()) != std::string_view::npos)
    line.remove_suffix(1);
  return line.substr(std::min(line.find_first_not_of("\"'"), line.size()));
}

}  // namespace

EndpointConfig checked_endpoint(EndpointConfig endpoint) {
  endpoint.url = std::string(trim(endpoint.url));
  const std::string lower = to_lower(endpoint.url);
  const bool is_websocket = lower.starts_with("ws://") || lower.starts_with("wss://");
  if (const auto problem =
          net::http_url_problem(is_websocket ? "http" + endpoint.url.substr(2) : endpoint.url)) {
    throw UsageError("that is not an endpoint's URL: {}", *problem);
  }
  // People use the URL as the name, key and all.
  const bool has_name = !trim(endpoint.name).empty() && endpoint.name.find("://") == std::string::npos;
  endpoint.name = printable(
      has_name ? redact(endpoint.name, endpoint.url, {}, shortest_key_in_name) : url_host(endpoint.url), 80);
  return endpoint;
}

EndpointConfig parse_endpoint_entry(std::string_view json) {
  return entry_of(parse_json(json));
}

std::vector<EndpointConfig> parse_endpoint_file(std::string_view content,
                                                std::vector<std::string>& warnings) {
  std::vector<EndpointConfig> endpoints;
  const auto add = [&](std::string_view unit, size_t index, const json::value& entry) {
    if (endpoints.size() + warnings.size() >= most_endpoints)
      throw UsageError("it has over {} entries", most_endpoints);
    try {
      endpoints.push_back(entry_of(entry));
    } catch (const UsageError& error) {
      warnings.push_back(fmt::format("{} {}: {}", unit, index + 1, error.what()));
    }
  };
  const std::vector<std::string_view> lines = lines_of(content);
  const auto first = std::ranges::find_if(lines, [](std::string_view line) { return !url_in(line).empty(); });
  if (first != lines.end() &&
      (first->starts_with('[') || first->starts_with('{') || first->starts_with("/*"))) {
    const json::value file = parse_json(content);
    if (!file.is_array())
      throw UsageError("it must be a JSON array of entries, or a list of URLs, one a line");
    for (size_t index = 0; index < file.get_array().size(); ++index)
      add("entry", index, file.get_array()[index]);
  } else {
    for (size_t index = 0; index < lines.size(); ++index) {
      if (!url_in(lines[index]).empty()) add("line", index, json::value(url_in(lines[index])));
    }
  }
  if (endpoints.empty()) {
    throw UsageError("it names no endpoint{}",
                     warnings.empty() ? "; list URLs, one a line" : " (" + warnings.front() + ")");
  }
  return endpoints;
}

}  // namespace ethidx::config
