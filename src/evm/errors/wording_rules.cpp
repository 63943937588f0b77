#include "wording_rules.hpp"

#include "word_regex.hpp"

namespace ethidx::evm {
namespace {

using enum RefusalKind;

/// A rule applies if `says` and `with` are found in the wording, and `unless` is not. Each is the source of a
/// WordRegex, and the last two may be empty.
struct RuleText {
  RefusalKind kind;
  std::string_view says;
  std::string_view with;
  std::string_view unless;
};

class Rules {
 public:
  Rules(std::initializer_list<RuleText> texts) {
    for (const RuleText& text : texts) {
      Rule& rule = rules_.emplace_back(Rule{text.kind, WordRegex(text.says)});
      if (!text.with.empty()) rule.with.emplace(text.with);
      if (!text.unless.empty()) rule.unless.emplace(text.unless);
    }
  }

  [[nodiscard]] std::optional<RefusalKind> first_for(const Wording& wording) const {
    for (const Rule& rule : rules_) {
      if (!rule.says.found_in(wording) || (rule.unless && rule.unless->found_in(wording))) continue;
      if (!rule.with || rule.with->found_in(wording)) return rule.kind;
    }
    return std::nullopt;
  }

 private:
  struct Rule {
    RefusalKind kind;
    WordRegex says;
    std::optional<WordRegex> with;
    std::optional<WordRegex> unless;
  };
  std::vector<Rule> rules_;
};

constexpr std::string_view per_moment =
    "(per|every|each) $moment|(per|every|each) # $moment|$call a $moment|"
    "# $call (in|within) ~ $moment|(rps|qps|tps|cups|rpm|throughput)";
constexpr std::string_view for_now = R"((temporar\w*|momentar\w*|maintenance)|right now|at the moment)";
constexpr std::string_view timed_out =
    R"((timeout\w*|timedout|deadline)|(timed|time) out|(took|taking|takes|ran) too long)";

/// Limits on use over time. They come first, as "10,000 blocks per second" is no range.
std::optional<RefusalKind> pace_cause(const Wording& wording) {
  static const Rules rules = {
      {quota, "$period ~ ($cap|$budget|$call|capacity)|($cap|$budget|$call|capacity) ~ ~ $period",
       "$spent|$cap|$budget",
       R"((per|every|each) $moment|($span|old\w*|histor\w*)|(last|past) # $period|billing ~ error)"},
      {rate, per_moment, "", "$period"},
      {rate, per_moment, "(per|every|each) $moment"},
  };
  return rules.first_for(wording);
}

/// The node lacks the blocks. These speak of ranges and limits too, but narrowing would not help.
std::optional<RefusalKind> history_cause(const Wording& wording) {
  static const Rules rules = {
      {no_block, "null (round|epoch|tipset)|(slot|epoch|height) ~ skipped|skipped (slot|epoch|height)"},
      {pruned,
       R"((prun\w*|expunged|purged|retention|ancient|lookback)|too old|too far ~ (back|past|behind)|)"
       R"(older than|($block|history|$log|data|receipts) ~ no longer ~ $kept|)"
       R"((history|$log|receipts) ~ ~ (expir\w*|discarded|deleted|removed)|)"
       R"((earliest|oldest|lowest) ~ ($block|$kept)|base height|)"
       R"((keep\w*|retain\w*|stores|holds) # $block|only has ~ (from|since) ~ #|)"
       R"((old|older) ~ ~ (deleted|removed|discarded|dropped)|(first|minimum|min) $kept|)"
       R"(missing trie node|($block|$log|data|history) ~ (before|prior) ~ # ~ (not|$off|gone)|)"
       R"((nothing|no) ~ (earlier|older)|)"
       R"((before|below|predates|precedes) ~ (earliest|oldest|lowest|horizon|cutoff)|)"
       R"((last|latest|recent|past) # ($block|days|hours)|only ~ ~ recent ($block|history|data)|)"
       R"(# $block ~ behind ~ $head|# $block (of|from) $head|)"
       R"(# $block (of|from) the ~ (head|tip|latest)|failed to get logs for block|)"
       R"($kept (from|since|starting) ~ #|(history|$log|index) ~ (starts|begins) ~ #)",
       "", "$span ~ too (large|wide|big|broad)|or ~ yet|yet ~ or"},
      {not_yet_known,
       R"((future|unfinalized)|not ~ ~ yet|still ~ (sync\w*|indexing|catching)|is syncing|)"
       R"(not ~ synced|not reached ~ $block|($over|newer|later|after|past|ahead) ~ ~ (head|tip)|)"
       R"(($over|after|past|ahead) ~ $head ~ $block|(less|lower|below) ~ ~ $head ~ $block|)"
       R"(($over|newer|later|after|past|ahead) ~ latest|(node|upstream|backend) ~ (behind|lagging))",
       "$block|$span|data|node|head|tip|$log|receipts",
       "$method ~ not ~ $served|current ~ $cap|not ~ supported"},
  };
  return rules.first_for(wording);
}

/// Too much was asked at once.
std::optional<RefusalKind> extent_cause(const Wording& wording) {
  static const Rules rules = {
      {size, "batch ~ (response|reply) ~ ($over|too)"},
      {batch, R"((batch\w*|bulk|multicall)|$call ~ ~ together|$call array|array of ~ $call)",
       "($over|$cap|$off)|too $big|not ~ $served|up to #",
       R"(rate limit\w*|batch\w* ~ ($block|$span)|$block $span|timeout|timed out)"},
      {batch, "(calls|requests|methods) ~ ~ (per|one|single|each) (request|payload|message)",
       "($over|$cap)|too many", "$block|$span|$log|$value|$budget"},
      {filter_size,
       "too many ~ $value|$value ~ too many|(less|fewer) ~ (addresses|topics)|"
       "($over|$cap) ~ ~ (addresses|topics)|# $value|"
       "$value (list|count|array|limit) ~ ($over|$cap|too)|$value limit|(addresses|topics) ~ $over",
       "", "$span|$log ~ (for|per|of) ~ $value|(many|#) $log"},
      {results,
       R"(too many ~ $log|($over|$cap|to) ~ ~ # $log|($over|$cap) ~ # (matching|matched) $log|)"
       R"($cap $log|($cap|$over) ~ (number|count|amount) of ~ $log|)"
       R"($log ~ (count|number|set) ~ ($over|$cap|too)|$log (limit|cap)|$cap ~ # $log|)"
       R"((number|amount) of ~ $log ~ ($over|too)|(logs|results|events) ~ ~ exceed\w*|)"
       R"($over ~ (max|maximum) ~ results)",
       "",
       R"((log|logs) ~ $span ~ ($over|$cap|too)|(log|logs) $span|$bytes|$log ~ $over ~ # $block|)"
       R"(rate limit\w*)"},
      {size,
       R"(($reply|$log) ~ too (large|big|long)|($reply|$log) ~ size ~ ($over|$cap)|)"
       R"(($over|$cap) ~ $reply ~ (size|length)|$reply ~ $over|($over|$cap) ~ ~ # $bytes|)"
       R"(too much data|oversize\w*)",
       "",
       "request (body|payload|entity)|$span ~ (too|$over)|message ~ ($span|rate|$budget)|"
       "$over ~ $span"},
      {range,
       R"($span ~ ~ too $big|too $big ~ ($span|blocks)|$span ~ ($over|$cap)|($over|$cap) ~ ~ $span|)"
       R"($span ~ ~ exceed\w*|($over|$cap|only|within) ~ ~ # blocks|up to ~ # block\w*|)"
       R"($cap ~ ~ blocks|from block ~ ~ ~ ($over|$cap) ~ #|$span ~ ~ ~ (must|should) ~ ~ ~ #|)"
       R"($span ~ not (permitted|allowed|accept\w*)|blocks ~ exceed\w*|)"
       R"(block (limit|count) ~ ($over|#)|too far apart)",
       "", R"(rate limit\w*|too many $call|timeout|timed out)"},
  };
  return rules.first_for(wording);
}

/// The endpoint will not serve this caller or this call. Errors of every other kind advertise keys and
/// plans, so these come last.
std::optional<RefusalKind> access_cause(const Wording& wording) {
  static const Rules rules = {
      {timeout, timed_out},
      {timeout, "time (limit|budget)|(duration|runtime|execution) ~ ~ $over ~ # $moment"},
      {rate, R"(rate (limit\w*|exceeded)|(ratelimit\w*|throttl\w*)|too many ~ $call|(slow|cool) down|)"
             R"((token|leaky) bucket|refill\w* in ~ #|too (fast|frequent\w*|quickly|often)|)"
             R"($call (rate|frequency)|excessive ~ ($call|traffic)|burst\w*|)"
             R"($call limit ~ ~ (wait|retry|again)|concurren\w* ~ ($cap|$call)|$cap ~ concurren\w*|)"
             R"(enough cu ps|code 1015)"},
      {pruned, R"((archiv\w*|historic\w*|history)|(old|older) ~ ($block|$log|data))",
       R"(($must|$off|only|upgrade|use)|not ~ $served|not ~ archiv\w*|no)", for_now},
      {needs_address,
       R"(($must|set|add) ~ ~ address\w*|address\w* ~ ~ (required|mandatory|must|needed)|)"
       R"(address\w* ~ not ~ (empty|null|omitted)|no ~ address\w*|(unfiltered|addressless|wildcard))",
       "", R"(ip address\w*|invalid ~ address\w*|(hex|checksum\w*|wallet|email|tcp|dial|memory))"},
      {quota,
       R"($budget ~ too low|$spent ~ ~ $call ~ (plan|tier|trial)|$spent ~ $budget|)"
       R"($budget ~ ~ $spent|no ~ credits|payment (required|method)|top up|)"
       R"($spent ~ (plan|tier) ~ limit\w*|(plan|tier|trial) ~ limit\w* ~ $spent)",
       "", "gas|transfer|memory|disk"},
      {method,
       R"($method ~ ~ not ~ ($served|found|exist)|$method ~ $off|($off|unknown|invalid) ~ $method|)"
       R"(not ~ ($served|serve|offer|allow|expose) ~ $method|no such $method|no handler ~ $method|)"
       R"((log|logs) ($call|filter\w*) ~ not $served|)"
       R"($method ~ only ~ (paid|paying|premium|plan\w*|dedicated)|)"
       R"($method ~ requires ~ (paid|premium|plan)|no access ~ $method)",
       "",
       R"((temporar\w*|momentar\w*|maintenance|failed)|$span|)"
       R"((service|server) ~ (unavailable|available)|http method|$block ~ not found|)"
       R"((upstream\w*|backend\w*))"},
      {auth,
       R"((unauthori\w*|unauthenticated)|not (authori\w*|authenticated)|)"
       R"($must ~ (authenticat\w*|authori\w*)|)"
       R"((auth|authenticat\w*|authori\w*) ~ (failed|required|$bad)|($bad|$must|no) ~ $key|)"
       R"($key ~ ($bad|required)|)"
       R"($account ~ (expired|suspended|disabled|deactivated|inactive|banned)|sign up ~ ~ $key|)"
       R"((api|access|auth) $key ~ not (found|exist)|(project|account|app) ~ not (found|exist)|)"
       R"($key ~ not ~ ($served|valid|active|access)|(access|permission) ~ denied|)"
       R"((origin|ip|referer|referrer|domain|country|region) ~ ~ ($off|banned)|)"
       R"((origin|ip|referer|referrer|domain|sender) ~ not ~ ($served|whitelist|allowlist)|)"
       R"((chain|network|mainnet|testnet) ~ not ~ $served ~ ~ (plan|tier|app|project)|)"
       R"((rejected|refused) ~ $key)",
       "", R"((temporar\w*|momentar\w*)|(unexpected|json) token|(trie|database|db|storage|cache))"},
      {not_yet_known,
       "unknown ~ $block|($block|#) ~ ~ not ~ (found|exist|known)|not ~ find ~ $block|"
       "no such $block|block (number|height) too high|$block ~ out of (range|bounds)|"
       "invalid block range",
       "", "page|url|404"},
  };
  return rules.first_for(wording);
}

}  // namespace

std::optional<RefusalKind> named_cause(const Wording& wording) {
  for (const auto cause_in : {pace_cause, history_cause, extent_cause, access_cause}) {
    if (const auto kind = cause_in(wording)) return kind;
  }
  return std::nullopt;
}

std::optional<RefusalKind> hinted_cause(const Wording& wording) {
  static const Rules rules = {
      {batch, R"($less ~ batch\w*)"},
      {filter_size, "$less ~ $value"},
      {results, "# $log|$log ~ truncated"},
      {size, "# $bytes"},
      {range,
       "$less ~ ~ ($span|blocks)|$span should work|(try|retry) ~ $span|# blocks|"
       "query ~ smaller than ~ #"},
      {results, "($less|refine) ~ (filter|query)|(query|filter) ~ too ($big|complex|expensive)"},
      {size, "too (large|big)"},
  };
  return rules.first_for(wording);
}

}  // namespace ethidx::evm
