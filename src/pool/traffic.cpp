#include "ethidx/pool/traffic.hpp"

namespace ethidx::pool {

Traffic::Traffic(const Limits& learned)
    : range(learned.range), batch(learned.batch), filter_size(learned.filter_size), results(learned.results) {
  rate.restore(learned.calls_per_second, Clock::now());
}

Limits Traffic::learned() const {
  return {range.known(), results, batch.known(), filter_size, rate.learned()};
}

void Traffic::note_latency(Duration elapsed) {
  latency = latency ? (3 * *latency + elapsed) / 4 : elapsed;
}

void Traffic::count_calls(std::string_view method, int64_t count) {
  calls[std::string(method)] += count;
  unreported_calls += count;
  daily.spend(count, std::chrono::system_clock::now());
}

int64_t Traffic::calls_left() const {
  return std::min(call_budget().left(), daily.left(std::chrono::system_clock::now()));
}

Duration Contact::silence() const {
  return std::max<Duration>(0s, Clock::now() - quiet_since_);
}

Limits Contact::limits() const {
  const auto traffic = terms_.traffic->lock();
  Limits limits{traffic->range.allowed(), traffic->results, traffic->batch.allowed(), traffic->filter_size,
                traffic->rate.in_force()};
  if (limits.calls_per_second) {
    // Where each call of a batch counts against the rate, a large batch is a burst that never gets through.
    const auto burst = std::max<int64_t>(*limits.calls_per_second < 2 ? 1 : 2,
                                         static_cast<int64_t>(*limits.calls_per_second / 4));
    limits.batch = std::min(burst, limits.batch.value_or(burst));
  }
  return limits;
}

bool Contact::is_past_known_range(int64_t blocks) const {
  return blocks > terms_.traffic->lock()->range.known().value_or(blocks);
}

int64_t Contact::largest_reply() const {
  return terms_.traffic->lock()->largest_reply;
}

Duration Contact::take_turn(Methods methods) {
  const Instant now = Clock::now();
  const auto traffic = terms_.traffic->lock();
  if (const auto time = std::chrono::system_clock::now(); traffic->daily.left(time) < std::ssize(methods))
    throw Refused(traffic->daily.refusal(time));
  const Duration wait = traffic->rate.take_turn(std::ssize(methods), now);
  // Waiting for a turn is not the endpoint's silence.
  quiet_since_ = now;
  if (wait > 0s) return wait;
  call_budget().spend(std::ssize(methods));
  calls_ += std::ssize(methods);
  for (const std::string_view method : methods) traffic->count_calls(method, 1);
  if (terms_.id == 0) call_budget().note_early_calls(terms_.config.url, methods);
  return 0s;
}

void Contact::answered(const Served& served) {
  quiet_since_ = Clock::now();
  const auto traffic = terms_.traffic->lock();
  traffic->rate.served(served.calls, quiet_since_);
  traffic->batch.served(served.calls);
  traffic->note_latency(served.latency);
}

void Contact::served_logs(int64_t blocks, int64_t logs) {
  const auto traffic = terms_.traffic->lock();
  traffic->range.served(blocks, 4 * logs < traffic->largest_reply);
  traffic->largest_reply = std::max(traffic->largest_reply, logs);
  if (logs > traffic->results.value_or(traffic->results_are_guessed ? 0 : INT64_MAX)) traffic->results = logs;
}

void Contact::met_limit(const Refusal& refusal, int64_t asked) {
  const auto traffic = terms_.traffic->lock();
  // Any other refusal got past the rate limit.
  if (refusal.kind != RefusalKind::rate) traffic->rate.served(1, Clock::now());
  switch (refusal.kind) {
    case RefusalKind::range: return traffic->range.refused(asked, refusal.limit);
    case RefusalKind::batch: return traffic->batch.refused(asked, refusal.limit);
    case RefusalKind::rate:
      traffic->window.refused();
      return traffic->rate.refused(refusal.wait, Clock::now());
    case RefusalKind::filter_size:
      traffic->filter_size =
          std::clamp<int64_t>(refusal.limit.value_or(asked) < asked ? *refusal.limit : asked / 2, 1, asked);
      return;
    case RefusalKind::results:
    case RefusalKind::size:
      if (refusal.kind == RefusalKind::results && refusal.limit > 0) {
        traffic->results = refusal.limit;
      } else if (!traffic->results) {
        traffic->results_are_guessed = true;
        if (traffic->largest_reply > 0) traffic->results = traffic->largest_reply;
      }
      return;
    default: return;
  }
}

}  // namespace ethidx::pool
