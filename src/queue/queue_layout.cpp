#include "queue_layout.hpp"

#include "ethidx/base/text.hpp"

namespace ethidx::queue {
namespace {

// Messages expire only at the front of a queue, so each delay needs its own.
constexpr std::array delays{100ms, 300ms, 1000ms, 2000ms, 4000ms, 30000ms};
// Past this the oldest are dropped. Dead tasks are in PostgreSQL too.
constexpr int64_t most_dead = 10'000;
constexpr size_t most_reason_bytes = 2000;

}  // namespace

// A queue that a publisher or an operator has made already is taken as it is, since declaring it with other
// arguments would fail.
void QueueLayout::declare(AmqpConnection& connection) const {
  const auto ensure = [&](const std::string& name, QueueArguments arguments) {
    arguments.emplace_back("x-queue-type", "classic");
    if (!connection.look_up(name)) connection.declare_queue(name, arguments);
  };
  for (const Lane lane : {Lane::head, Lane::backfill}) ensure(queue_of(lane), {});
  ensure(dead_queue(), {{"x-max-length", most_dead}});
  // An expired message goes to the queue that its routing key names, which is its own lane's.
  for (const auto delay : delays) {
    ensure(retry_queue(delay), {{"x-message-ttl", delay.count()}, {"x-dead-letter-exchange", ""}});
    connection.declare_entrance(retry_queue(delay));
  }
}

std::string QueueLayout::retry_queue(std::chrono::milliseconds delay) const {
  return fmt::format("{}.retry.{}", prefix_, delay.count());
}

std::vector<std::string> QueueLayout::retry_queues() const {
  std::vector<std::string> names;
  names.reserve(delays.size());
  for (const auto delay : delays) names.push_back(retry_queue(delay));
  return names;
}

Outgoing QueueLayout::to_lane(Lane lane, std::string body, Duration delay) const {
  const auto rounded = *std::lower_bound(delays.begin(), std::prev(delays.end()), delay);
  return {delay > 0s ? retry_queue(rounded) : "", queue_of(lane), std::move(body)};
}

Outgoing QueueLayout::to_dead(std::string body, std::string_view reason) const {
  return {"", dead_queue(), std::move(body), printable(reason, most_reason_bytes)};
}

}  // namespace ethidx::queue
