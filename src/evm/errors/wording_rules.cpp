#include "wording_rules.hpp"

#include "wording_pattern.hpp"

namespace ethidx::evm {
namespace {

using enum RefusalKind;

/// Applies if the wording has one of `says`, one of `with` (if given) and none of `unless`.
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
      std::optional<Pattern> with;
      if (!text.with.empty()) with.emplace(text.with);
      rules_.push_back({text.kind, Pattern(text.says), std::move(with), Pattern(text.unless)});
    }
  }

  [[nodiscard]] std::optional<RefusalKind> first_for(const Wording& wording) const {
    for (const Rule& rule : rules_) {
      if (!rule.says.found_in(wording) || rule.unless.found_in(wording)) continue;
      if (!rule.with || rule.with->found_in(wording)) return rule.kind;
    }
    return std::nullopt;
  }

 private:
  struct Rule {
    RefusalKind kind;
    Pattern says;
    std::optional<Pattern> with;
    Pattern unless;
  };
  std::vector<Rule> rules_;
};

constexpr std::string_view per_moment =
    "per/every/each $moment|per/every/each # $moment|$call a $moment|# $call in/within ~ $moment|"
    "rps/qps/tps/cups/rpm/throughput";
constexpr std::string_view for_now = "temporar*/momentar*/maintenance|right now|at the moment";
constexpr std::string_view timed_out =
    "timeout*/timedout/deadline|timed/time out|took/taking/takes/ran too long";

/// Limits on use over time. They come first, as "10,000 blocks per second" is no range.
std::optional<RefusalKind> pace_cause(const Wording& wording) {
  static const Rules rules = {
      {quota, "$period ~ $cap/$budget/$call/capacity|$cap/$budget/$call/capacity ~ ~ $period",
       "$spent/$cap/$budget",
       "per/every/each $moment|$span/old*/histor*|last/past # $period|billing ~ error"},
      {rate, per_moment, "", "$period"},
      {rate, per_moment, "per/every/each $moment"},
  };
  return rules.first_for(wording);
}

/// The node lacks the blocks. These speak of ranges and limits too, but narrowing would not help.
std::optional<RefusalKind> history_cause(const Wording& wording) {
  static const Rules rules = {
      {no_block, "null round/epoch/tipset|slot/epoch/height ~ skipped|skipped slot/epoch/height"},
      {pruned,
       "prun*/expunged/purged/retention/ancient/lookback|too old|too far ~ back/past/behind|older than|"
       "$block/history/$log/data/receipts ~ no longer ~ $kept|history/$log/receipts ~ ~ "
       "expir*/discarded/deleted/removed|"
       "earliest/oldest/lowest ~ $block/$kept|base height|keep*/retain*/stores/holds # $block|only has ~ "
       "from/since ~ #|"
       "old/older ~ ~ deleted/removed/discarded/dropped|first/minimum/min $kept|missing trie node|"
       "$block/$log/data/history ~ before/prior ~ # ~ not/$off/gone|nothing/no ~ earlier/older|"
       "before/below/predates/precedes ~ earliest/oldest/lowest/horizon/cutoff|"
       "last/latest/recent/past # $block/days/hours|only ~ ~ recent $block/history/data|"
       "# $block ~ behind ~ $head|# $block of/from $head|# $block of/from the ~ head/tip/latest|"
       "failed to get logs for block|"
       "$kept from/since/starting ~ #|history/$log/index ~ starts/begins ~ #",
       "", "$span ~ too large/wide/big/broad|or ~ yet|yet ~ or"},
      {not_yet_known,
       "future/unfinalized|not ~ ~ yet|still ~ sync*/indexing/catching|is syncing|not ~ synced|not reached ~ "
       "$block|"
       "$over/newer/later/after/past/ahead ~ ~ head/tip|$over/after/past/ahead ~ $head ~ $block|"
       "less/lower/below ~ ~ $head ~ $block|$over/newer/later/after/past/ahead ~ "
       "latest|node/upstream/backend ~ "
       "behind/lagging",
       "$block/$span/data/node/head/tip/$log/receipts",
       "$method ~ not ~ $served|current ~ $cap|not ~ supported"},
  };
  return rules.first_for(wording);
}

/// Too much was asked at once.
std::optional<RefusalKind> extent_cause(const Wording& wording) {
  static const Rules rules = {
      {size, "batch ~ response/reply ~ $over/too"},
      {batch, "batch*/bulk/multicall|$call ~ ~ together|$call array|array of ~ $call",
       "$over/$cap/$off|too $big|not ~ $served|up to #",
       "rate limit*|batch* ~ $block/$span|$block $span|timeout|timed out"},
      {batch, "calls/requests/methods ~ ~ per/one/single/each request/payload/message", "$over/$cap|too many",
       "$block/$span/$log/$value/$budget"},
      {filter_size,
       "too many ~ $value|$value ~ too many|less/fewer ~ addresses/topics|$over/$cap ~ ~ addresses/topics|# "
       "$value|$value list/count/array/limit ~ "
       "$over/$cap/too|"
       "$value limit|addresses/topics ~ $over",
       "", "$span|$log ~ for/per/of ~ $value|many/# $log"},
      {results,
       "too many ~ $log|$over/$cap/to ~ ~ # $log|$over/$cap ~ # matching/matched $log|$cap $log|"
       "$cap/$over ~ number/count/amount of ~ $log|$log ~ count/number/set ~ $over/$cap/too|$log "
       "limit/cap|$cap ~ # $log|"
       "number/amount of ~ $log ~ $over/too|logs/results/events ~ ~ exceed*|$over ~ max/maximum ~ results",
       "", "log/logs ~ $span ~ $over/$cap/too|log/logs $span|$bytes|$log ~ $over ~ # $block|rate limit*"},
      {size,
       "$reply/$log ~ too large/big/long|$reply/$log ~ size ~ $over/$cap|$over/$cap ~ $reply ~ size/length|"
       "$reply ~ $over|$over/$cap ~ ~ # $bytes|too much data|oversize*",
       "", "request body/payload/entity|$span ~ too/$over|message ~ $span/rate/$budget|$over ~ $span"},
      {range,
       "$span ~ ~ too $big|too $big ~ $span/blocks|$span ~ $over/$cap|$over/$cap ~ ~ $span|"
       "$span ~ ~ exceed*|$over/$cap/only/within ~ ~ # blocks|up to ~ # block*|$cap ~ ~ blocks|"
       "from block ~ ~ ~ $over/$cap ~ #|$span ~ ~ ~ must/should ~ ~ ~ #|$span ~ not "
       "permitted/allowed/accept*|blocks ~ exceed*|block limit/count ~ $over/#|too far apart",
       "", "rate limit*|too many $call|timeout|timed out"},
  };
  return rules.first_for(wording);
}

/// The endpoint will not serve this caller or this call. Errors of every other kind advertise keys and
/// plans, so these come last.
std::optional<RefusalKind> access_cause(const Wording& wording) {
  static const Rules rules = {
      {timeout, timed_out},
      {timeout, "time limit/budget|duration/runtime/execution ~ ~ $over ~ # $moment"},
      {rate,
       "rate limit*/exceeded|ratelimit*/throttl*|too many ~ $call|slow/cool down|token/leaky bucket|refill* "
       "in ~ #|too "
       "fast/frequent*/quickly/often|"
       "$call rate/frequency|excessive ~ $call/traffic|burst*|$call limit ~ ~ wait/retry/again|concurren* ~ "
       "$cap/$call|$cap ~ concurren*|enough cu ps|code 1015"},
      {pruned, "archiv*/historic*/history|old/older ~ $block/$log/data",
       "$must/$off/only/upgrade/use|not ~ $served|not ~ archiv*|no", for_now},
      {needs_address,
       "$must/set/add ~ ~ address*|address* ~ ~ required/mandatory/must/needed|address* ~ not ~ "
       "empty/null/omitted|no ~ "
       "address*|unfiltered/addressless/wildcard",
       "", "ip address*|invalid ~ address*|hex/checksum*/wallet/email/tcp/dial/memory"},
      {quota,
       "$budget ~ too low|$spent ~ ~ $call ~ plan/tier/trial|$spent ~ $budget|$budget ~ ~ $spent|no ~ "
       "credits|payment required/method|top up|"
       "$spent ~ plan/tier ~ limit*|plan/tier/trial ~ limit* ~ $spent",
       "", "gas/transfer/memory/disk"},
      {method,
       "$method ~ ~ not ~ $served/found/exist|$method ~ $off|$off/unknown/invalid ~ $method|"
       "not ~ $served/serve/offer/allow/expose ~ $method|no such $method|no handler ~ $method|log/logs "
       "$call/filter* ~ not $served|$method ~ only ~ paid/paying/premium/plan*/dedicated|"
       "$method ~ requires ~ paid/premium/plan|no access ~ $method",
       "",
       "temporar*/momentar*/maintenance/failed|$span|service/server ~ unavailable/available|http "
       "method|$block ~ not found|upstream*/backend*"},
      {auth,
       "unauthori*/unauthenticated|not authori*/authenticated|$must ~ authenticat*/authori*|"
       "auth/authenticat*/authori* ~ failed/required/$bad|$bad/$must/no ~ $key|$key ~ $bad/required|"
       "$account ~ expired/suspended/disabled/deactivated/inactive/banned|"
       "sign up ~ ~ $key|api/access/auth $key ~ not found/exist|project/account/app ~ not found/exist|"
       "$key ~ not ~ $served/valid/active/access|access/permission ~ denied|"
       "origin/ip/referer/referrer/domain/country/region ~ ~ $off/banned|"
       "origin/ip/referer/referrer/domain/sender ~ not ~ $served/whitelist/allowlist|"
       "chain/network/mainnet/testnet ~ not ~ $served ~ ~ plan/tier/app/project|rejected/refused ~ $key",
       "", "temporar*/momentar*|unexpected/json token|trie/database/db/storage/cache"},
      {not_yet_known,
       "unknown ~ $block|$block/# ~ ~ not ~ found/exist/known|not ~ find ~ $block|no such $block|"
       "block number/height too high|$block ~ out of range/bounds|invalid block range",
       "", "page/url/404"},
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
      {batch, "$less ~ batch*"},
      {filter_size, "$less ~ $value"},
      {results, "# $log|$log ~ truncated"},
      {size, "# $bytes"},
      {range, "$less ~ ~ $span/blocks|$span should work|try/retry ~ $span|# blocks|query ~ smaller than ~ #"},
      {results, "$less/refine ~ filter/query|query/filter ~ too $big/complex/expensive"},
      {size, "too large/big"},
  };
  return rules.first_for(wording);
}

}  // namespace ethidx::evm
