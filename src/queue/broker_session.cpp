#include "broker_session.hpp"

namespace ethidx::queue {
namespace {

constexpr std::string_view head_consumer = "head";

}  // namespace

BrokerSession::BrokerSession(const BrokerUrl& url, const QueueLayout& layout, const std::stop_token& stop)
    : layout_(layout), connection_(url, stop) {
  layout.declare(connection_);
  connection_.finish_setup();
}

void BrokerSession::after_confirmation(std::function<void()> action) {
  awaiting_confirmation_.emplace_back(published_, std::move(action));
  run_confirmed();
}

void BrokerSession::run_confirmed() {
  const uint64_t first_unconfirmed = unconfirmed_.empty() ? UINT64_MAX : *unconfirmed_.begin();
  for (; !awaiting_confirmation_.empty() && awaiting_confirmation_.front().first < first_unconfirmed;
       awaiting_confirmation_.pop_front()) {
    awaiting_confirmation_.front().second();
  }
}

void BrokerSession::ack(uint64_t tag) {
  after_confirmation([this, tag] { connection_.ack(tag); });
}

void BrokerSession::count(const std::vector<std::string>& queues, std::function<void(size_t)> take) {
  for (const std::string& queue : queues) connection_.ask_count(queue);
  counts_.push_back({queues.size(), std::move(take)});
}

void BrokerSession::want(Lane lane, bool is_wanted) {
  if (is_wanted == consumers_.contains(lane)) return;
  if (!is_wanted) return connection_.cancel(consumers_.extract(lane).mapped());
  consumers_[lane] = fmt::format("{}-{}", lane == Lane::head ? head_consumer : "backfill", ++consumer_count_);
  connection_.consume(layout_.queue_of(lane), consumers_[lane]);
}

std::optional<BrokerSession::Arrival> BrokerSession::next_arrival() {
  while (std::optional<AmqpEvent> event = connection_.next_event()) {
    if (const auto* confirmed = std::get_if<Confirmed>(&*event)) act_on(*confirmed);
    if (const auto* counted = std::get_if<Counted>(&*event)) act_on(*counted);
    if (const auto* blocked = std::get_if<Blocked>(&*event)) blocked_for_ = blocked->reason;
    if (auto* message = std::get_if<Incoming>(&*event)) {
      const Lane lane = message->consumer.starts_with(head_consumer) ? Lane::head : Lane::backfill;
      want(lane, false);
      return Arrival{lane, std::move(*message)};
    }
  }
  return std::nullopt;
}

void BrokerSession::act_on(const Confirmed& confirmed) {
  unconfirmed_.erase(
      confirmed.with_earlier ? unconfirmed_.begin() : unconfirmed_.lower_bound(confirmed.number),
      unconfirmed_.upper_bound(confirmed.number));
  run_confirmed();
}

void BrokerSession::act_on(const Counted& counted) {
  Count& count = counts_.at(0);
  count.ready += counted.ready;
  if (--count.unanswered > 0) return;
  count.take(count.ready);
  counts_.pop_front();
}

}  // namespace ethidx::queue
