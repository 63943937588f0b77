#include "wording_numbers.hpp"

#include <bit>
#include <cmath>

#include "word_regex.hpp"

namespace ethidx::evm {
namespace {

/// A count above this is a block number or a number of bytes.
constexpr int64_t highest_limit = 5'000'000;

std::optional<int64_t> integer_at(const Wording& wording, size_t at) {
  const std::optional<double> number = wording[at].number;
  if (!number || *number > static_cast<double>(max_block) || *number != std::floor(*number))
    return std::nullopt;
  return static_cast<int64_t>(*number);
}

/// Where the range that starts at `at` ends: "[1, 9]", "1-9", "from 1 to block 9".
std::optional<size_t> end_of_range(const Wording& wording, size_t at) {
  static const WordRegex joined("# (to|and|end) #|# (to|end) block #");
  const std::optional<int64_t> from = integer_at(wording, at);
  if (!from) return std::nullopt;
  size_t end = at + 1;
  if (joined.starts_at(wording, at)) {
    while (!wording[end].number) ++end;
  } else if (wording[at].mark != '[' && wording[end].mark != '-' && wording[end].mark != '.') {
    return std::nullopt;
  }
  if (integer_at(wording, end).value_or(-1) < *from) return std::nullopt;
  return end;
}

const WordRegex& unit_of(RefusalKind kind) {
  static const WordRegex blocks("block|blocks|epochs|$span");
  static const WordRegex logs("$log|matching");
  static const WordRegex calls(R"($call|items|elements|entries|rpc|batch\w*)");
  static const WordRegex values("$value|values");
  switch (kind) {
    case RefusalKind::range: return blocks;
    case RefusalKind::results: return logs;
    case RefusalKind::batch: return calls;
    default: return values;
  }
}

bool follows_word_of_limit(const Wording& wording, size_t at) {
  static const WordRegex cue(R"(($cap|$over|allow\w*|under|below|less|fewer|smaller|within|only)|up to)");
  constexpr size_t reach = 8;
  for (size_t back = 1; back <= std::min(at, reach) && wording[at - back].text != "."; ++back) {
    if (cue.starts_at(wording, at - back)) return true;
  }
  return false;
}

bool reads_as_limit(const Wording& wording, size_t at, RefusalKind kind) {
  static const WordRegex label("(code|id|chain|status|error|http|tier|version|from|got|requested|in|per) #");
  static const WordRegex any_unit(
      "(blocks|$log|$call|$bytes|$moment|addresses|topics|hours|days)|block $span");
  static const WordRegex limit_after("(max|maximum|limit|allowed)|is the $cap|or (fewer|less)");
  const Word& word = wording[at];
  const bool is_error_code = word.mark == '-' && word.number >= 32'000 && word.number < 32'769;
  if (is_error_code || word.mark == '#' || label.starts_at(wording, at - 1)) return false;
  const bool joined = wording[at + 1].mark == ' ' || wording[at + 1].mark == '-';
  if (joined && unit_of(kind).starts_at(wording, at + 1)) return true;
  if (joined && any_unit.starts_at(wording, at + 1)) return false;
  return (joined && limit_after.starts_at(wording, at + 1)) || follows_word_of_limit(wording, at);
}

/// Servers count a range with or without its end. Operators choose round limits, so a round number beside
/// the request's own is a limit only just passed, unless nothing calls it one.
bool is_echo(const Wording& wording, size_t at, int64_t number, int64_t asked) {
  if (asked == 0 || std::abs(number - asked) > 1) return false;
  const bool is_round = number < 10 || number % 5 == 0 || std::has_single_bit(static_cast<uint64_t>(number));
  return !is_round || !follows_word_of_limit(wording, at);
}

/// "Fewer than 1000" allows 999.
bool is_exclusive(const Wording& wording, size_t at) {
  static const WordRegex one_word("(under|below) #");
  static const WordRegex two_words("(less|fewer|smaller) than #");
  return one_word.starts_at(wording, at - 1) || two_words.starts_at(wording, at - 2);
}

std::optional<double> seconds_per(std::string_view unit) {
  if (unit == "ns") return 1e-9;
  if (unit == "us") return 1e-6;
  if (unit == "ms" || unit.starts_with("milli")) return 1e-3;
  if (unit == "s" || unit.starts_with("sec")) return 1;
  if (unit == "m" || unit == "min" || unit == "mins" || unit.starts_with("minute")) return 60;
  if (unit == "h" || unit.starts_with("hour")) return 3600;
  if (unit == "d" || unit.starts_with("day")) return 86'400;
  return std::nullopt;
}

/// "1h 30m", or a bare number after "retry_after_ms" or "retry after".
std::optional<double> seconds_at(const Wording& wording, size_t at) {
  std::optional<double> total;
  for (size_t i = at; wording[i].number && seconds_per(wording[i + 1].text); i += 2) {
    total = total.value_or(0) + *wording[i].number * *seconds_per(wording[i + 1].text);
  }
  if (total) return total;
  const std::string& before = wording[at - 1].text;
  if (const auto unit = seconds_per(before)) return *wording[at].number * *unit;
  if (before == "after" || before == "in" || before == "backoff") return wording[at].number;
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> stated_limit(const Wording& wording, RefusalKind kind, int64_t asked) {
  std::optional<int64_t> least;
  for (size_t at = 0; at < wording.size(); ++at) {
    if (const auto end = end_of_range(wording, at)) {
      at = *end;
      continue;
    }
    const int64_t number = integer_at(wording, at).value_or(0);
    if (number < 1 || number > highest_limit) continue;
    if (!reads_as_limit(wording, at, kind) || is_echo(wording, at, number, asked)) continue;
    const int64_t limit = number > 1 && is_exclusive(wording, at) ? number - 1 : number;
    least = std::min(least.value_or(limit), limit);
  }
  return least;
}

std::optional<int64_t> narrowest_range(const Wording& wording) {
  std::optional<int64_t> least;
  for (size_t at = 0; at < wording.size(); ++at) {
    const std::optional<size_t> end = end_of_range(wording, at);
    if (!end) continue;
    const int64_t width = *integer_at(wording, *end) - *integer_at(wording, at) + 1;
    least = std::min(least.value_or(width), width);
  }
  return least;
}

std::optional<Duration> stated_wait(const Wording& wording) {
  static const WordRegex wait(
      R"((retry\w*|again|wait|backoff|reset\w*|cool\w*|resum\w*|renew\w*|refill\w*) ~ #|)"
      R"(back off ~ #|come back ~ #)");
  for (const size_t at : wait.ends_in(wording)) {
    const std::optional<double> seconds = seconds_at(wording, at);
    if (seconds)
      return std::chrono::round<Duration>(
          std::chrono::duration<double>(std::min(*seconds, to_seconds(longest_wait))));
  }
  return std::nullopt;
}

std::optional<BlockNumber> last_missing_block(const Wording& wording) {
  static const WordRegex first_held(
      R"((earliest|oldest|lowest|base|first|minimum|cutoff|horizon) ~ ~ #|(before|below|prior) ~ #|)"
      R"(older than ~ #|($kept|$block|history|starts|begins) (from|since|at|starting) ~ #|)"
      R"(available (range|blocks) ~ #|prun\w* (up|until|through|to) ~ #)");
  static const WordRegex not_a_height("# (blocks|days|hours|$moment)");
  static const WordRegex echo("(requested|got) #");
  for (const size_t at : first_held.ends_in(wording)) {
    const bool is_count = wording[at + 1].mark == ' ' && not_a_height.starts_at(wording, at);
    if (is_count || echo.starts_at(wording, at - 1)) continue;
    // A node that claims to hold everything from block 1 has explained nothing.
    const BlockNumber first = integer_at(wording, at).value_or(0);
    if (first > 1) return first - 1;
  }
  return std::nullopt;
}

}  // namespace ethidx::evm
