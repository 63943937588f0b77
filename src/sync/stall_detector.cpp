#include "stall_detector.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/log_subject.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/locks.hpp"

namespace ethidx::sync {
namespace {

// While a block is due, the leading endpoint is polled every few seconds, so a shorter silence says nothing.
constexpr Duration longest_silence = 10s;
// Finality comes in leaps, up to half an hour apart on a rollup.
constexpr int patience_factor_for_tags = 60;
constexpr int patience_factor_for_background = 10;
// A loop may ask a few endpoints in one turn, and wait some seconds for each.
constexpr Duration least_patience_with_loops = 8s;
constexpr auto between_looks_at_locks = 2s;

bool any_is_up(endpoints::EndpointService& endpoints) {
  return std::ranges::any_of(endpoints.pool().snapshot(), &pool::Endpoint::is_up);
}

std::string with_endpoints(const std::string& cause, endpoints::EndpointService& endpoints) {
  return fmt::format("{} ({})", cause, join(endpoints::describe_endpoints(endpoints.pool()), "; "));
}

std::string_view awaited_at_head(const RunOptions& options) {
  if (options.broker == nullptr) return "the endpoints or PostgreSQL";
  return options.broker->trouble() ? "RabbitMQ" : "a worker, the endpoints or PostgreSQL";
}

}  // namespace

std::optional<std::string> stall_for_silence(endpoints::EndpointService& endpoints,
                                             const chain::FollowOptions& options, Duration silence) {
  const Duration allowed = any_is_up(endpoints)
                               ? longest_silence
                               : std::min(stall_after(endpoints.chain(), options), longest_silence);
  if (silence <= allowed) return std::nullopt;
  return with_endpoints("no endpoint has answered for " + format_duration(silence), endpoints);
}

std::string StallDetector::reason(const chain::HeadTimes& times) {
  const std::optional<std::string> blocks = stopped_blocks(times);
  const std::optional<std::string> loop = stopped_loop();
  if (!blocks && !loop) return "";
  // Whatever waits for PostgreSQL also stops asking the endpoints, so they would be blamed for it.
  if (const auto trouble = run_.database.trouble()) return "PostgreSQL is failing: " + *trouble;
  if (const auto wait = lock_wait()) return *wait;
  return blocks ? *blocks : loop.value();
}

std::optional<std::string> StallDetector::stopped_blocks(const chain::HeadTimes& times) const {
  const chain::Tip tip = run_.tip();
  const Instant now = Clock::now();
  const Duration patience = stall_after(run_.chain(), options_);
  const auto stall = [&](const std::string& what) { return with_endpoints(what, run_.endpoints); };

  if (auto silence = stall_for_silence(run_.endpoints, options_, now - times.answered_at)) return silence;
  if (now - times.head_moved_at > patience)
    return stall(fmt::format("the head has stayed at block {} for {}", tip.head,
                             format_duration(now - times.head_moved_at)));
  if (const auto holdup = dispatcher_.scheduler()->holdup(); holdup && now - holdup->since > patience) {
    return stall(fmt::format("the new blocks {} have waited {} for {}", to_string(holdup->blocks),
                             format_duration(now - holdup->since),
                             any_is_up(run_.endpoints) ? awaited_at_head(run_.options) : "an endpoint"));
  }
  if (now - times.target_moved_at > patience_factor_for_tags * patience)
    return stall(fmt::format("finality has stayed at block {} for {}", tip.target,
                             format_duration(now - times.target_moved_at)));
  if (const Duration still = run_.metrics.since_progress(); still > patience_factor_for_background * patience)
    return stall("the backfill has fetched nothing for " + format_duration(still));
  return std::nullopt;
}

std::optional<std::string> StallDetector::stopped_loop() const {
  const Duration patience = std::max(stall_after(run_.chain(), options_), least_patience_with_loops);
  for (const Heartbeat::Reading& loop : Heartbeat::readings(Heartbeat::Kind::background)) {
    const Duration still = Clock::now() - loop.beat_at;
    const int factor = loop.kind == Heartbeat::Kind::background ? patience_factor_for_background : 1;
    if (loop.subject == log::subject() && still > factor * patience)
      return fmt::format("{} has not moved for {}", loop.part, format_duration(still));
  }
  return std::nullopt;
}

std::optional<std::string> StallDetector::lock_wait() {
  if (Clock::now() < next_look_at_locks_) return lock_wait_;
  try {
    const Deadline briefly(1s);
    lock_wait_ =
        pg::Session(run_.database, briefly.token(), pg::Use::urgent).run_once(store::describe_lock_wait);
  } catch (const pg::DatabaseError& error) {
    lock_wait_ = std::string("PostgreSQL is failing: ") + error.what();
  } catch (const Cancelled&) {
    lock_wait_ = "PostgreSQL does not answer";
  }
  next_look_at_locks_ = Clock::now() + between_looks_at_locks;
  return lock_wait_;
}

}  // namespace ethidx::sync
