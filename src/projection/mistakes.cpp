#include "mistakes.hpp"

#include <re2/re2.h>

#include "ethidx/base/text.hpp"
#include "ethidx/projection/definition.hpp"

namespace ethidx::projection {
namespace {

constexpr std::string_view syntax_error = "42601";

/// The keywords that events and tables often have as names.
bool is_keyword(std::string_view word) {
  constexpr auto keywords =
      std::to_array<std::string_view>({"from", "to", "user", "order", "end", "limit", "offset", "group",
                                       "default", "table", "column", "check", "all"});
  return std::ranges::count(keywords, to_lower(word)) > 0;
}

/// Nothing where the place is in other SQL than the file's, such as a function that it calls.
const pg::DatabaseError::Place* place_in(std::string_view sql, const pg::DatabaseError& error) {
  return error.place && (!error.place->is_internal || error.place->sql.starts_with(sql)) ? &*error.place
                                                                                         : nullptr;
}

std::string hint_for(std::string_view sql, const pg::DatabaseError& error,
                     std::span<const std::string> columns) {
  static const RE2 name_at_start(R"((?:(\w+)\.)?(\w*))");
  static const RE2 keyword_before(R"((?i)\b(from|to|user|order|end|limit|offset|group)\s*$)");
  const pg::DatabaseError::Place* const place = place_in(sql, error);
  if (place == nullptr) return "";
  std::string owner;
  std::string name;
  RE2::PartialMatch(place->sql.substr(place->offset, 200), name_at_start, &owner, &name);
  if (error.state() == syntax_error) {
    // In `SELECT from, to`, the mistake shows only at the comma.
    if (!is_keyword(name)) RE2::PartialMatch(place->sql.substr(0, place->offset), keyword_before, &name);
    const bool is_a_name = columns.empty() || std::ranges::count(columns, name) > 0;
    return is_keyword(name) && is_a_name ? fmt::format(R"(; as a name, {0} needs quotes: "{0}")", name) : "";
  }
  if (std::ranges::count(columns, to_lower(name)) > 0) return "";
  const auto alike =
      std::ranges::find(columns, to_lower(name), [](const std::string& one) { return to_lower(one); });
  if (alike != columns.end()) return fmt::format(R"(; a name with capitals needs quotes: "{}")", *alike);
  if (columns.empty() || (owner != "event" && owner != "batch")) return "";
  const std::vector<std::string> all(columns.begin(), columns.end());
  const auto nearest = nearest_word(name, all);
  return fmt::format("; {} has no column {}, {}", owner, name,
                     nearest ? fmt::format(R"(did you mean "{}"?)", *nearest) : "only " + join(all, ", "));
}

}  // namespace

Mistake::Mistake(std::string_view file, std::string_view sql, const pg::DatabaseError& error,
                 std::span<const std::string> columns)
    : UsageError("{}: {}{}", file, error.what(), hint_for(sql, error, columns)),
      file_(file),
      first_line_(sql.substr(0, sql.find('\n'))) {
  // What ethidx puts around the SQL has no line break before it, so the lines of the statement are the
  // file's.
  if (const pg::DatabaseError::Place* const place = place_in(sql, error))
    line_ = std::min(line_number(place->sql, place->offset), line_number(sql, sql.size()));
}

// The stored SQL lacks the file's leading blank lines, and may start with a line that ethidx has added.
std::string Mistake::located_in(const std::string& folder) const {
  const std::optional<FileStart> start =
      line_ && folder.starts_with('/') ? start_of_file(folder, file_) : std::nullopt;
  if (!start) return what();
  const size_t line = *line_ + start->blank_lines - (start->text == trim(first_line_) ? 0 : 1);
  return fmt::format("{}, line {}{}", file_, line, std::string_view(what()).substr(file_.size()));
}

}  // namespace ethidx::projection
