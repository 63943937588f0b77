#include "ethidx/sync/function_lookups.hpp"

#include "ethidx/base/log.hpp"
#include "ethidx/signatures/fourbyte.hpp"
#include "ethidx/store/catalog/functions.hpp"

namespace ethidx::sync {
namespace {

constexpr size_t lookups_in_flight = 4;
constexpr int lookup_failures_until_pause = 4;

}  // namespace

FunctionLookups::FunctionLookups(const pg::Database& database, ChainId chain_id,
                                 std::string event_service_url, const std::stop_token& stop)
    : session_(database, stop),
      chain_id_(chain_id),
      url_(signatures::function_service_url(std::move(event_service_url))),
      stop_(stop) {}

size_t FunctionLookups::run(Instant deadline) {
  const std::vector<Selector> selectors =
      session_.run([&](pg::Connection& db) { return store::selectors_to_look_up(db, chain_id_); });
  store::SignaturesBySelector answers;
  size_t started = 0;
  int failures = 0;
  while (!stop_.stop_requested()) {
    const bool may_start = Clock::now() < deadline && failures < lookup_failures_until_pause;
    for (; may_start && started < selectors.size() && http_.in_flight() < lookups_in_flight; ++started)
      http_.start(started, signatures::lookup_request(url_, selectors[started]));
    if (http_.in_flight() == 0) break;
    const std::optional<net::HttpReply> reply = http_.next(50ms);
    if (!reply) continue;
    const Selector& selector = selectors.at(reply->ticket);
    auto answer = signatures::read_function_lookup(*reply, selector);
    if (const auto* const outage = std::get_if<std::string>(&answer)) {
      log::debug("4byte did not answer for a function: {}", *outage);
      ++failures;
    } else {
      answers[selector] = std::get<0>(std::move(answer));
    }
  }
  http_.abandon_all();
  failures_ = failures > 0 ? failures_ + 1 : 0;
  if (failures_ > 0) next_try_ = Clock::now() + backoff(2s, failures_, 10min);
  if (!answers.empty())
    session_.run([&](pg::Connection& db) { store::remember_function_lookups(db, answers); });
  return selectors.size() - answers.size();
}

}  // namespace ethidx::sync
