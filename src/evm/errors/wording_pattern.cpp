#include "wording_pattern.hpp"

#include <algorithm>
#include <map>

#include "ethidx/base/text.hpp"

namespace ethidx::evm {
namespace {

constexpr size_t words_in_gap = 3;

/// Words that stand in for one another in errors.
std::string_view family(std::string_view name) {
  static const std::map<std::string_view, std::string_view> families = {
      {"$over", "exceed*/excess*/surpass*/over/above/beyond/more/greater/larger/bigger/wider/longer/higher"},
      {"$big", "large/big/wide/broad/long/high/great/many/much/huge/heavy"},
      {"$cap", "limit*/max/maximum/cap/caps/capped/ceiling/threshold/most/restricted/allow*/permit*"},
      {"$spent", "exceed*/exhaust*/reached/hit/spent/used/consumed/depleted/insufficient/out/enough/over"},
      {"$less", "reduc*/narrow*/smaller/shorter/shorten/shrink/decreas*/split*/fewer/lower/tighte*/chunk*"},
      {"$span", "range/ranges/blockrange/span*/window/interval/distance/difference/diff/width/gap"},
      {"$block", "block/blocks/height/heights/header/epoch/epochs/tipset/slot"},
      {"$head", "head/tip/latest/best/newest/highest/current/accepted/finalized/executed/synced/indexed"},
      {"$log", "log/logs/result/results/resultset/event/events/entries/records/matches/rows/items"},
      {"$reply", "response/responses/reply/payload/body/output/message/content/answer"},
      {"$bytes", "byte/bytes/kb/mb/gb/kib/mib/megabyte*/kilobyte*"},
      {"$call", "request/requests/req/reqs/call/calls/query/queries/connections"},
      {"$value", "address/addresses/topic/topics/contracts"},
      {"$moment", "s/sec/secs/second/seconds/ms/millisecond*/m/min/mins/minute/minutes"},
      {"$period", "day/daily/month/monthly/week/weekly/today/billing"},
      {"$budget", "quota*/credit/credits/balance/allowance/budget/funds/units/cu/cus/usage"},
      {"$key", "key/keys/apikey/token/jwt/credential*/secret/password/project"},
      {"$account", "account/subscription/app/plan/trial"},
      {"$bad",
       "invalid/incorrect/wrong/bad/unknown/missing/expired/revoked/disabled/inactive/suspended/"
       "deactivated/blocked/banned/malformed/unrecogni*/deleted"},
      {"$must", "must/require*/need*/specify/provide/supply/include/mandatory/missing/without"},
      {"$method", "method/methods/rpcmethod/namespace/procedure/function"},
      {"$served",
       "support*/available/allowed/enabled/implemented/whitelisted/allowlisted/permitted/"
       "offered/served/exposed/accepted/provided/included"},
      {"$off",
       "unsupported/unavailable/disabled/disallowed/unimplemented/blocked/blacklisted/forbidden/"
       "restricted/deprecated/prohibited/off"},
      {"$kept", "keep*/kept/retain*/store/stores/stored/hold*/held/serve/serves/served/available"},
  };
  return families.at(name);
}

std::vector<std::string_view> expand(std::string_view choices) {
  std::vector<std::string_view> words;
  for (const std::string_view choice : split(choices, '/')) {
    const std::vector<std::string_view> members =
        split(choice.starts_with('$') ? family(choice) : choice, '/');
    words.insert(words.end(), members.begin(), members.end());
  }
  return words;
}

bool is_one_of(std::string_view word, const std::vector<std::string_view>& choices) {
  return std::any_of(choices.begin(), choices.end(), [&](std::string_view choice) {
    return choice.ends_with('*') ? word.starts_with(choice.substr(0, choice.size() - 1)) : word == choice;
  });
}

}  // namespace

Pattern::Pattern(std::string_view source) {
  if (source.empty()) return;
  for (const std::string_view text : split(source, '|')) {
    Phrase& phrase = phrases_.emplace_back();
    size_t gap = 0;
    for (const std::string_view step : split(text, ' ')) {
      if (step != "~") phrase.push_back({gap, expand(step)});
      gap = step == "~" ? gap + words_in_gap : 0;
    }
  }
}

/// The last word of the shortest match of the steps from `step` on.
std::optional<size_t> Pattern::match(const Phrase& phrase, size_t step, const Wording& wording, size_t at) {
  if (step == phrase.size()) return at - 1;
  for (size_t skipped = 0; skipped <= phrase[step].gap; ++skipped) {
    const std::string& word = wording[at + skipped].text;
    if (is_one_of(word, phrase[step].words)) {
      if (const auto end = match(phrase, step + 1, wording, at + skipped + 1)) return end;
    }
    if (word == ".") break;
  }
  return std::nullopt;
}

bool Pattern::starts_at(const Wording& wording, size_t at) const {
  return std::any_of(phrases_.begin(), phrases_.end(),
                     [&](const Phrase& phrase) { return match(phrase, 0, wording, at).has_value(); });
}

bool Pattern::found_in(const Wording& wording) const {
  for (size_t at = 0; at < wording.size(); ++at) {
    if (starts_at(wording, at)) return true;
  }
  return false;
}

std::vector<size_t> Pattern::ends_in(const Wording& wording) const {
  std::vector<size_t> ends;
  for (size_t at = 0; at < wording.size(); ++at) {
    for (const Phrase& phrase : phrases_) {
      if (const auto end = match(phrase, 0, wording, at)) ends.push_back(*end);
    }
  }
  return ends;
}

}  // namespace ethidx::evm
