#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ethidx {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a", "a and b", "a, b and c".
std::string listed(std::vector<std::string> parts);

/// Trimmed lines, blank ones too, so that an index gives a line number. LF, CRLF and CR all end one.
std::vector<std::string_view> lines_of(std::string_view text);

/// The line that `position` is on, counted from 1 by LF.
size_t line_number(std::string_view text, size_t position);

/// The whole of `text` as a decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_commas(int64_t number);

/// "1 block", "1,200 blocks".
std::string counted(int64_t number, std::string_view noun);

/// Foreign text made safe for one line of a terminal or a text column: valid UTF-8 with no control
/// characters.
std::string printable(std::string_view text, size_t max_bytes = 200);

/// Appends `bytes` with NUL and each invalid UTF-8 sequence turned to U+FFFD.
void append_clean_utf8(std::string& out, std::string_view bytes);

/// Appends valid UTF-8 as a quoted JSON string, escaped as JavaScript's JSON.stringify does.
void append_json_string(std::string& out, std::string_view text);

/// The candidate nearest in spelling, if it is near enough to be what was meant.
std::optional<std::string> nearest_word(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace ethidx
