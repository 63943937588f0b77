#include "word_regex.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "ethidx/base/errors.hpp"

namespace ethidx::evm {
namespace {

// There are about a hundred expressions, and by default RE2 lets the cache of each grow to 8 MB.
constexpr int64_t most_bytes_for_regex = 512 << 10;

std::string without_abbreviations(std::string_view source) {
  static const std::map<std::string, std::string_view> synonyms = {
      {"$over", R"(exceed\w*|excess\w*|surpass\w*|over|above|beyond|more|greater|larger|bigger|wider|longer|)"
                R"(higher)"},
      {"$big", "large|big|wide|broad|long|high|great|many|much|huge|heavy"},
      {"$cap",
       R"(limit\w*|max|maximum|cap|caps|capped|ceiling|threshold|most|restricted|allow\w*|permit\w*)"},
      {"$spent",
       R"(exceed\w*|exhaust\w*|reached|hit|spent|used|consumed|depleted|insufficient|out|enough|over)"},
      {"$less", R"(reduc\w*|narrow\w*|smaller|shorter|shorten|shrink|decreas\w*|split\w*|fewer|lower|)"
                R"(tighte\w*|chunk\w*)"},
      {"$span", R"(range|ranges|blockrange|span\w*|window|interval|distance|difference|diff|width|gap)"},
      {"$block", "block|blocks|height|heights|header|epoch|epochs|tipset|slot"},
      {"$head", "head|tip|latest|best|newest|highest|current|accepted|finalized|executed|synced|indexed"},
      {"$log", "log|logs|result|results|resultset|event|events|entries|records|matches|rows|items"},
      {"$reply", "response|responses|reply|payload|body|output|message|content|answer"},
      {"$bytes", R"(byte|bytes|kb|mb|gb|kib|mib|megabyte\w*|kilobyte\w*)"},
      {"$call", "request|requests|req|reqs|call|calls|query|queries|connections"},
      {"$value", "address|addresses|topic|topics|contracts"},
      {"$moment", R"(s|sec|secs|second|seconds|ms|millisecond\w*|m|min|mins|minute|minutes)"},
      {"$period", "day|daily|month|monthly|week|weekly|today|billing"},
      {"$budget", R"(quota\w*|credit|credits|balance|allowance|budget|funds|units|cu|cus|usage)"},
      {"$key", R"(key|keys|apikey|token|jwt|credential\w*|secret|password|project)"},
      {"$account", "account|subscription|app|plan|trial"},
      {"$bad", R"(invalid|incorrect|wrong|bad|unknown|missing|expired|revoked|disabled|inactive|suspended|)"
               R"(deactivated|blocked|banned|malformed|unrecogni\w*|deleted)"},
      {"$must", R"(must|require\w*|need\w*|specify|provide|supply|include|mandatory|missing|without)"},
      {"$method", "method|methods|rpcmethod|namespace|procedure|function"},
      {"$served", R"(support\w*|available|allowed|enabled|implemented|whitelisted|allowlisted|permitted|)"
                  R"(offered|served|exposed|accepted|provided|included)"},
      {"$off",
       "unsupported|unavailable|disabled|disallowed|unimplemented|blocked|blacklisted|forbidden|"
       "restricted|deprecated|prohibited|off"},
      {"$kept", R"(keep\w*|kept|retain\w*|store|stores|stored|hold\w*|held|serve|serves|served|available)"},
  };
  static const RE2 group(R"((\$\w+))");
  std::string expanded(source);
  for (std::string name; RE2::PartialMatch(expanded, group, &name);)
    expanded.replace(expanded.find(name), name.size(), fmt::format("({})", synonyms.at(name)));
  RE2::GlobalReplace(&expanded, " ~", "( [^ .]+){0,3}?");
  return expanded;
}

}  // namespace

WordRegex::WordRegex(std::string_view source) {
  RE2::Options options(RE2::Latin1);
  options.set_never_capture(true);
  options.set_log_errors(false);
  options.set_max_mem(most_bytes_for_regex);
  regex_ = std::make_shared<const RE2>(fmt::format(" ({}) ", without_abbreviations(source)), options);
  if (!regex_->ok()) throw Error("the expression '{}' is wrong: {}", source, regex_->error());
}

bool WordRegex::found_in(const Wording& wording) const {
  return RE2::PartialMatch(wording.text_from(0), *regex_);
}

std::optional<size_t> WordRegex::end_of_match(const Wording& wording, size_t at) const {
  const std::string_view text = wording.text_from(at);
  re2::StringPiece match;
  if (!regex_->Match(text, 0, text.size(), RE2::ANCHOR_START, &match, 1)) return std::nullopt;
  // A match of one word has two spaces.
  return at + static_cast<size_t>(std::ranges::count(text.substr(0, match.size()), ' ')) - 2;
}

bool WordRegex::starts_at(const Wording& wording, size_t at) const {
  return end_of_match(wording, at).has_value();
}

std::vector<size_t> WordRegex::ends_in(const Wording& wording) const {
  std::vector<size_t> ends;
  for (size_t at = 0; at < wording.size(); ++at) {
    if (const auto end = end_of_match(wording, at)) ends.push_back(*end);
  }
  return ends;
}

}  // namespace ethidx::evm
