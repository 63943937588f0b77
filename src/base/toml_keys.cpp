#include "ethidx/base/toml_keys.hpp"

#include <algorithm>

#include "ethidx/base/errors.hpp"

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

}  // namespace

void check_toml_keys(std::string_view toml, std::string_view file) {
  size_t parts = 1;
  for (size_t at = 0; (at = toml.find_first_of("#\"'.=,\n", at)) != std::string_view::npos;) {
    const char mark = toml[at];
    if (mark == '#' || mark == '"' || mark == '\'') {
      at += length_of_free_text(toml.substr(at));
      continue;
    }
    parts = mark == '.' ? parts + 1 : 1;
    if (parts > most_key_parts) {
      throw UsageError("{}:{}: a key may have {} parts", file,
                       1 + std::ranges::count(toml.substr(0, at), '\n'), most_key_parts);
    }
    ++at;
  }
}

}  // namespace ethidx
