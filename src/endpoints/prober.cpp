#include "ethidx/endpoints/prober.hpp"

#include <future>
#include <list>

#include "ethidx/endpoints/reaction.hpp"

namespace ethidx::endpoints {
namespace {

constexpr size_t most_at_once = 128;

/// Returns what the probe means for the endpoint's health.
std::function<void(pool::Health&)> run_probe(const pool::Probe& probe, const Chain& chain,
                                             ChainSource& source) {
  if (!probe.contact->config().takes_calls())
    return [](pool::Health& health) {
      health.only_announces = true;
      health.set_aside(std::string(websocket_role), Clock::now());
    };
  Position position;
  std::optional<Examination> examination;
  const std::optional<Refusal> refusal = refusal_of(*probe.contact, {}, [&] {
    position = probe.position ? *probe.position : source.position(*probe.contact);
    if (position.chain_id != chain.id || !probe.examine) return;
    examination = source.examine(*probe.contact, {std::min(probe.examine->from, position.head),
                                                  std::min(probe.examine->to, position.head)});
  });
  return [=](pool::Health& health) {
    if (refusal && refusal->kind == RefusalKind::wrong)
      return health.quarantine(describe(*refusal), Verification::bloom);
    if (refusal) return health.probe_failed(*refusal, Clock::now());
    if (position.chain_id == chain.id) return health.probe_passed(position, examination, Clock::now());
    health.on_other_chain = true;
    health.set_aside(fmt::format("it is on chain {}, not {} ({})", position.chain_id, chain.id, chain.name),
                     Clock::now());
  };
}

bool is_active(const pool::Pool& pool, RpcId id) {
  return std::ranges::any_of(pool.snapshot(),
                             [id](const pool::Endpoint& one) { return one.id == id && one.config.active; });
}

}  // namespace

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

}  // namespace ethidx::endpoints
