#include "ethidx/endpoints/chain_detection.hpp"

#include <future>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

constexpr auto answer_patience = 12s;
constexpr auto wait_for_stragglers = 1s;
constexpr auto retry_patience = 5s;

/// The chain id, or why there is none.
using ChainAnswer = std::variant<ChainId, std::string>;

ChainAnswer ask_chain(const EndpointConfig& config, ChainSource& source, const std::stop_token& stop) {
  pool::Contact contact({.config = config},
                        [&](Duration silence) { return stop.stop_requested() || silence > answer_patience; });
  const Instant began = Clock::now();
  for (int tries = 0;; ++tries) {
    ChainId id = 0;
    const auto refusal = refusal_of(contact, {}, [&] { id = source.chain_id(contact); });
    if (!refusal) return id;
    const Duration wait = std::max(refusal->wait.value_or(0s), backoff(100ms, tries, 1s));
    const bool lasts = refusal->kind == RefusalKind::auth || refusal->kind == RefusalKind::quota;
    const Duration patience = refusal->kind == RefusalKind::rate ? 60s : retry_patience;
    if (lasts || Clock::now() + wait > began + patience || !sleep_for(wait, stop)) return refusal->message;
  }
}

/// The number of votes for each chain, the highest first.
std::vector<std::pair<size_t, ChainId>> tally(const std::vector<std::shared_future<ChainAnswer>>& votes) {
  std::map<ChainId, size_t> counts;
  for (const auto& vote : votes) {
    if (is_ready(vote) && std::holds_alternative<ChainId>(vote.get()))
      ++counts[std::get<ChainId>(vote.get())];
  }
  std::vector<std::pair<size_t, ChainId>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [id, count] : counts) ranked.emplace_back(count, id);
  std::ranges::sort(ranked, std::greater());
  return ranked;
}

}  // namespace

ChainId detect_chain(const std::vector<EndpointConfig>& endpoints, const SourceFactory& make_source,
                     const std::stop_token& stop) {
  StopGroup asking(stop);
  std::vector<std::shared_future<ChainAnswer>> votes;
  votes.reserve(endpoints.size());
  for (const EndpointConfig& config : endpoints) {
    votes.emplace_back(
        std::async(std::launch::async, [&] { return ask_chain(config, *make_source({}), asking.token()); }));
  }
  std::vector<std::pair<size_t, ChainId>> ranked;
  for (Instant deadline = Instant::max(); sleep_for(2ms, stop);) {
    const auto pending = votes.size() - static_cast<size_t>(std::ranges::count_if(
                                            votes, is_ready<std::shared_future<ChainAnswer>>));
    ranked = tally(votes);
    const size_t lead = ranked.empty() ? 0 : ranked[0].first - (ranked.size() > 1 ? ranked[1].first : 0);
    if (lead > 0) deadline = std::min(deadline, Clock::now() + wait_for_stragglers);
    // Several that agree, with none against, are evidence enough.
    const bool is_clear = lead > pending || (lead >= 4 && ranked.size() == 1);
    if (pending == 0 || is_clear || (lead > 0 && Clock::now() > deadline)) break;
  }
  asking.stop();
  if (stop.stop_requested()) throw Cancelled();

  if (ranked.empty()) {
    std::vector<std::string> reasons;
    for (size_t i = 0; i < votes.size(); ++i) {
      const ChainAnswer& vote = votes[i].get();
      if (const auto* why = std::get_if<std::string>(&vote))
        reasons.push_back(endpoints[i].name + ": " + *why);
    }
    const bool may_be_aptos =
        std::ranges::any_of(endpoints, [](auto& one) { return one.url.ends_with("/v1"); });
    throw Error("no endpoint answers ({}); check the URLs, or name others with --rpc{}", join(reasons, "; "),
                may_be_aptos ? ". An Aptos node needs --chain aptos" : "");
  }
  if (ranked.size() > 1 && ranked[0].first == ranked[1].first) {
    throw UsageError("as many endpoints are on chain {} as on chain {}; choose with --chain",
                     ranked[1].second, ranked[0].second);
  }
  return ranked[0].second;
}

}  // namespace ethidx::endpoints
