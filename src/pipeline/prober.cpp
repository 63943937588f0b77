#include "ethidx/pipeline/prober.hpp"

#include <future>
#include <list>

#include "ethidx/base/errors.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::pipeline {
namespace {

constexpr size_t most_at_once = 128;
constexpr auto answer_patience = 12s;
constexpr auto wait_for_stragglers = 1s;
constexpr auto retry_patience = 5s;

Refusal no_answer(const pool::Contact& contact) {
  return {RefusalKind::timeout, "no answer in " + format_duration(contact.silence())};
}

/// Returns what the probe means for the endpoint's health.
std::function<void(pool::Health&)> run_probe(const pool::Probe& probe, const Chain& chain,
                                             ChainSource& source) {
  const auto set_aside = [](std::string why, bool on_other_chain) {
    return [why = std::move(why), on_other_chain](pool::Health& health) {
      health.on_other_chain = on_other_chain;
      health.set_aside(why, Clock::now());
    };
  };
  const auto failed = [](Refusal refusal) {
    return [refusal = std::move(refusal)](pool::Health& health) {
      if (refusal.kind == RefusalKind::wrong)
        return health.quarantine(describe(refusal), Verification::bloom);
      health.probe_failed(refusal, Clock::now());
    };
  };
  if (!takes_calls(probe.contact->config().url))
    return [](pool::Health& health) {
      health.only_announces = true;
      health.set_aside(std::string(websocket_role), Clock::now());
    };
  try {
    const Position position = probe.position ? *probe.position : source.position(*probe.contact);
    if (position.chain_id != chain.id) {
      return set_aside(fmt::format("it is on chain {}, not {} ({})", position.chain_id, chain.id, chain.name),
                       true);
    }
    std::optional<Examination> examination;
    if (probe.examine) {
      const BlockRange held{std::min(probe.examine->from, position.head),
                            std::min(probe.examine->to, position.head)};
      examination = source.examine(*probe.contact, held);
    }
    return [=](pool::Health& health) { health.probe_passed(position, examination, Clock::now()); };
  } catch (const Refused& refused) {
    return failed(refused.refusal());
  } catch (const Cancelled&) {
    return failed(no_answer(*probe.contact));
  }
}

bool is_active(const pool::Pool& pool, RpcId id) {
  return std::ranges::any_of(pool.snapshot(),
                             [id](const pool::Endpoint& one) { return one.id == id && one.config.active; });
}

/// The chain id, or why there is none.
using Vote = std::variant<ChainId, std::string>;

Vote ask_chain(const EndpointConfig& config, ChainSource& source, const std::stop_token& stop) {
  pool::Contact contact({.config = config},
                        [&](Duration silence) { return stop.stop_requested() || silence > answer_patience; });
  const Instant began = Clock::now();
  for (int tries = 0;; ++tries) {
    try {
      return source.chain_id(contact);
    } catch (const Refused& refused) {
      const Refusal& refusal = refused.refusal();
      const Duration wait = std::max(refusal.wait.value_or(0s), backoff(100ms, tries, 1s));
      const bool lasts = refusal.kind == RefusalKind::auth || refusal.kind == RefusalKind::quota;
      const Duration patience = refusal.kind == RefusalKind::rate ? 60s : retry_patience;
      if (lasts || Clock::now() + wait > began + patience || !sleep_for(wait, stop)) return refusal.message;
    } catch (const Cancelled&) {
      return no_answer(contact).message;
    }
  }
}

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(0s) == std::future_status::ready;
}

/// The number of votes for each chain, the highest first.
std::vector<std::pair<size_t, ChainId>> tally(const std::vector<std::shared_future<Vote>>& votes) {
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

bool takes_calls(const std::string& url) {
  return to_lower(url).starts_with("http");
}

std::jthread start_prober(pool::Pool& pool, const Chain& chain, const SourceFactory& make_source,
                          StopGroup& group) {
  return group.spawn([&pool, chain, make_source](const std::stop_token& stop) {
    StopGroup probes(stop);
    std::list<std::future<void>> running;
    try {
      for (; !stop.stop_requested(); pool.wait(50ms, stop)) {
        running.remove_if([](std::future<void>& probe) { return is_ready(probe) && (probe.get(), true); });
        for (pool::Probe& due : pool.take_due_probes(most_at_once - running.size(), probes.token())) {
          running.push_back(std::async(std::launch::async, [&, probe = std::move(due)] {
            const auto verdict = run_probe(probe, chain, *make_source(chain));
            if (stop.stop_requested()) return;
            // A probe that was ended by switching the endpoint off says nothing of it.
            const bool counts = is_active(pool, probe.contact->id());
            pool.judge(probe.contact->id(), [&](pool::Health& health) {
              health.being_probed = false;
              if (counts) verdict(health);
            });
          }));
        }
      }
    } catch (...) {
      probes.stop();
      throw;
    }
  });
}

ChainId detect_chain(const std::vector<EndpointConfig>& endpoints, const SourceFactory& make_source,
                     const std::stop_token& stop) {
  StopGroup asking(stop);
  std::vector<std::shared_future<Vote>> votes;
  votes.reserve(endpoints.size());
  for (const EndpointConfig& config : endpoints) {
    votes.emplace_back(
        std::async(std::launch::async, [&] { return ask_chain(config, *make_source({}), asking.token()); }));
  }
  std::vector<std::pair<size_t, ChainId>> ranked;
  for (Instant deadline = Instant::max(); sleep_for(2ms, stop);) {
    const auto pending =
        votes.size() - static_cast<size_t>(std::ranges::count_if(votes, is_ready<std::shared_future<Vote>>));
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
      const Vote& vote = votes[i].get();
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

}  // namespace ethidx::pipeline
