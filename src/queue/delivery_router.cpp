#include "delivery_router.hpp"

#include <algorithm>
#include <utility>

namespace ethidx::queue {
namespace {

// The broker puts a returned task at the front of its queue, and would deliver it again at once. So a task
// that nobody here wants is kept for a moment, which lets the tasks behind it through.
constexpr auto delay_before_return = 100ms;
constexpr size_t most_unclaimed = 256;
constexpr auto memory_of_settled = 1s;

}  // namespace

void DeliveryRouter::count_consumer(ChainId chain_id, int step) {
  const std::scoped_lock lock(mutex_);
  consumers_[chain_id] += step;
  if (consumers_[chain_id] == 0) consumers_.erase(chain_id);
}

std::optional<ReceivedTask> DeliveryRouter::await(Lane lane, ChainId chain_id, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (stop.stop_requested()) return std::nullopt;
  const auto kept = std::ranges::find_if(unclaimed_, [&](const Unclaimed& one) {
    return one.received.lane == lane && one.received.task.chain_id == chain_id;
  });
  std::optional<ReceivedTask> received;
  if (kept != unclaimed_.end()) {
    received = std::move(kept->received);
    unclaimed_.erase(kept);
    return received;
  }
  const auto waiter = waiters_.insert(waiters_.end(), {lane, chain_id});
  on_change_();
  served_.wait(lock, stop, [&] { return waiter->received.has_value(); });
  received = std::move(waiter->received);
  waiters_.erase(waiter);
  if (!received) on_change_();
  return received;
}

void DeliveryRouter::route(ReceivedTask received) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(held_,
                [now = Clock::now()](const auto& entry) { return entry.second.remembered_until < now; });
  held_[received.id] = {received.task};
  // A task of a chain that has no consumer here goes to any thread, which finds out whether that chain
  // exists.
  const bool has_no_consumer = !consumers_.contains(received.task.chain_id);
  const bool was_returned_before = received.redelivered;
  if (!hand_out(received, has_no_consumer)) keep_unclaimed(std::move(received), was_returned_before);
}

void DeliveryRouter::put_back(ReceivedTask received) {
  const std::scoped_lock lock(mutex_);
  const bool was_returned_before = std::exchange(received.redelivered, true);
  if (!hand_out(received, false)) keep_unclaimed(std::move(received), was_returned_before);
  on_change_();
}

bool DeliveryRouter::hand_out(const ReceivedTask& received, bool to_any_chain) {
  const auto waiter = std::ranges::find_if(waiters_, [&](const Waiter& one) {
    return !one.received && one.lane == received.lane &&
           (to_any_chain || one.chain_id == received.task.chain_id);
  });
  if (waiter == waiters_.end()) return false;
  waiter->received = received;
  served_.notify_all();
  return true;
}

// The first time, a task is returned without delay, since it may be a new block that another process awaits.
void DeliveryRouter::keep_unclaimed(ReceivedTask received, bool was_returned_before) {
  unclaimed_.push_back(
      {std::move(received), Clock::now() + (was_returned_before ? delay_before_return : 0ms)});
}

void DeliveryRouter::note_settled(DeliveryId id) {
  const std::scoped_lock lock(mutex_);
  release(id);
}

void DeliveryRouter::release(DeliveryId id) {
  held_.at(id).remembered_until = Clock::now() + memory_of_settled;
}

bool DeliveryRouter::is_wanted(Lane lane) const {
  const std::scoped_lock lock(mutex_);
  return unclaimed_.size() < most_unclaimed &&
         std::ranges::any_of(waiters_, [&](const Waiter& one) { return one.lane == lane && !one.received; });
}

std::vector<DeliveryId> DeliveryRouter::take_unwanted(Instant time) {
  const std::scoped_lock lock(mutex_);
  std::vector<DeliveryId> unwanted;
  unclaimed_.remove_if([&](const Unclaimed& one) {
    if (one.until <= time) release(unwanted.emplace_back(one.received.id));
    return one.until <= time;
  });
  return unwanted;
}

std::vector<Task> DeliveryRouter::tasks_in_hand() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Task> tasks;
  for (const auto& [id, held] : held_) {
    if (held.remembered_until > Clock::now()) tasks.push_back(held.task);
  }
  return tasks;
}

}  // namespace ethidx::queue
