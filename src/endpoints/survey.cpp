#include "ethidx/endpoints/survey.hpp"

#include <future>

#include "ethidx/base/errors.hpp"
#include "ethidx/endpoints/prober.hpp"

namespace ethidx::endpoints {
namespace {

constexpr auto longest_quiet_survey = 8s;
constexpr auto longest_survey = 25s;

Survey survey_one(const EndpointConfig& config, const SourceFactory& make_source,
                  const std::stop_token& stop) {
  Survey survey{config};
  if (!config.active || !config.takes_calls()) {
    survey.problem = config.active ? websocket_role : "switched off";
    return survey;
  }
  const pool::Contact::Terms terms{.config = config, .failing = true};
  terms.traffic->lock()->rate.configure(config.calls_per_second);
  const Instant deadline = Clock::now() + longest_survey;
  pool::Contact contact(terms, [&](Duration silence) {
    return stop.stop_requested() || silence > longest_quiet_survey || Clock::now() > deadline;
  });
  try {
    const Position position = survey.position.emplace(make_source({})->position(contact));
    survey.latency = contact.latency();
    const auto source = make_source(chain_with_id(position.chain_id));
    const Examination found = survey.examination.emplace(source->examine(contact, {0, position.head}));
    if (!found.abilities.logs && !found.abilities.receipts)
      survey.problem = "it serves neither logs nor receipts";
    source->measure_limits(contact, {found.abilities.logs ? found.earliest : max_block, position.head});
  } catch (const Refused& refused) {
    survey.problem = describe(refused.refusal());
  } catch (const Cancelled&) {
    survey.problem = survey.position ? "it was too slow to be examined"
                                     : "no answer in " + format_duration(longest_quiet_survey);
  }
  survey.limits = terms.traffic->lock()->learned();
  return survey;
}

}  // namespace

std::vector<Survey> survey_endpoints(const std::vector<EndpointConfig>& endpoints,
                                     const SourceFactory& make_source, const std::stop_token& stop) {
  std::vector<std::future<Survey>> running;
  running.reserve(endpoints.size());
  for (const EndpointConfig& config : endpoints)
    running.push_back(std::async(std::launch::async, survey_one, config, make_source, stop));
  std::vector<Survey> surveys;
  surveys.reserve(running.size());
  for (std::future<Survey>& one : running) surveys.push_back(one.get());
  if (stop.stop_requested()) throw Cancelled();
  return surveys;
}

}  // namespace ethidx::endpoints
