#include "ethidx/base/toml.hpp"

#include <algorithm>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx {
namespace {

constexpr size_t most_key_parts = 16;

/// The length of the string or comment that `text` begins with. Its line ends one that is left open.
size_t length_of_free_text(std::string_view text) {
  const char opener = text.front();
  const bool is_multiline = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view closer = opener == '#' ? "\n" : text.substr(0, is_multiline ? 3 : 1);
  for (size_t at = closer.size(); at < text.size(); at += opener == '"' && text[at] == '\\' ? 2 : 1) {
    if (text[at] == '\n' && !is_multiline) return at;
    if (text.substr(at).starts_with(closer)) return std::min(text.find_first_not_of(opener, at), text.size());
  }
  return text.size();
}

/// toml++ limits only the nesting of values, and overflows its stack on a very long dotted key.
void check_keys(std::string_view text, std::string_view file) {
  size_t parts = 1;
  for (size_t at = 0; (at = text.find_first_of("#\"'.=,\n", at)) != std::string_view::npos;) {
    const char mark = text[at];
    if (mark == '#' || mark == '"' || mark == '\'') {
      at += length_of_free_text(text.substr(at));
      continue;
    }
    parts = mark == '.' ? parts + 1 : 1;
    if (parts > most_key_parts)
      throw UsageError("{}:{}: a key may have {} parts", file, line_number(text, at), most_key_parts);
    ++at;
  }
}

}  // namespace

toml::table parse_toml(std::string_view text, std::string_view file) {
  check_keys(text, file);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw UsageError("{}:{}: this is not valid TOML: {}", file, error.source().begin.line,
                     printable(error.description()));
  }
}

UsageError unknown_key(const toml::key& key, std::string_view file, const std::vector<std::string>& allowed) {
  const auto nearest = nearest_word(key.str(), allowed);
  return UsageError(
      "{}:{}: there is no key '{}' here; {}", file, key.source().begin.line, printable(key.str()),
      nearest ? fmt::format("did you mean '{}'?", *nearest) : "it may be one of " + join(allowed, ", "));
}

}  // namespace ethidx
