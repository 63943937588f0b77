#include "ethidx/query/readiness.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::query {
namespace {

std::optional<std::string> fault_of(const ProjectionStatus& projection, int64_t allowed_lag) {
  if (projection.state == ProjectionState::failed)
    return "has stopped at an error, which `ethidx status` shows";
  if (projection.state == ProjectionState::blocked) return "cannot go on: " + projection.reason.value_or("");
  if (projection.lag_blocks > allowed_lag)
    return fmt::format("is {} behind", counted(projection.lag_blocks, "block"));
  return std::nullopt;
}

}  // namespace

std::vector<std::string> faults_of(const ChainStatus& chain, std::optional<int64_t> max_lag) {
  const int64_t allowed = chain.following ? max_lag.value_or(chain.usual_lag()) : 0;
  const int64_t lag = chain.progress.lag.value_or(0);
  std::vector<std::string> faults;
  if (chain.state == ChainState::stalled) faults.emplace_back("it is stalled");
  if (chain.state == ChainState::forked) faults.emplace_back("a fork below finality has stopped it");
  if (chain.follower_left) faults.emplace_back("its follower has ended");
  if (chain.following && lag > allowed)
    faults.push_back(fmt::format("it is {} behind the head", counted(lag, "block")));
  if (chain.progress.missing > allowed || chain.progress.in_gaps > 0)
    faults.push_back("it lacks " + counted(chain.progress.missing, "block"));
  if (chain.dead_tasks > 0) faults.push_back("it has " + counted(chain.dead_tasks, "dead task"));
  for (const ProjectionStatus& projection : chain.projections) {
    if (const auto fault = fault_of(projection, allowed))
      faults.push_back(fmt::format("the projection {} {}", projection.name, *fault));
  }
  return faults;
}

std::vector<std::string> faults_of(const Status& status, std::optional<int64_t> max_lag) {
  std::vector<std::string> faults;
  for (const ChainStatus& chain : status.chains) {
    for (const std::string& fault : faults_of(chain, max_lag))
      faults.push_back(fmt::format("{}: {}", chain.name, fault));
  }
  if (std::ranges::all_of(status.chains, [](const ChainStatus& chain) { return chain.streams.empty(); }))
    faults.emplace_back("nothing is stored yet");
  return faults;
}

}  // namespace ethidx::query
