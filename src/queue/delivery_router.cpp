#include "delivery_router.hpp"

#include <algorithm>
#include <utility>

namespace ethidx::queue {
namespace {

// A task that goes back is at the front again. While it rests here, those behind it get through.
constexpr auto rest_before_return = 100ms;
constexpr size_t most_resting = 256;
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
  const auto rested = std::ranges::find_if(resting_, [&](const Resting& one) {
    return one.received.lane == lane && one.received.task.chain_id == chain_id;
  });
  std::optional<ReceivedTask> received;
  if (rested != resting_.end()) {
    received = std::move(rested->received);
    resting_.erase(rested);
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
  held_[received.receipt] = {received.task};
  // Some consumer must find out whether the chain exists at all.
  const bool is_stray = !consumers_.contains(received.task.chain_id);
  const bool has_been_back = received.redelivered;
  if (!hand_out(received, is_stray)) rest(std::move(received), has_been_back);
}

void DeliveryRouter::put_back(ReceivedTask received) {
  const std::scoped_lock lock(mutex_);
  const bool has_been_back = std::exchange(received.redelivered, true);
  if (!hand_out(received, false)) rest(std::move(received), has_been_back);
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

// The first time it goes back at once, since a new block may be waited for.
void DeliveryRouter::rest(ReceivedTask received, bool has_been_back) {
  resting_.push_back({std::move(received), Clock::now() + (has_been_back ? rest_before_return : 0ms)});
}

void DeliveryRouter::note_settled(Receipt receipt) {
  const std::scoped_lock lock(mutex_);
  release(receipt);
}

void DeliveryRouter::release(Receipt receipt) {
  held_.at(receipt).remembered_until = Clock::now() + memory_of_settled;
}

bool DeliveryRouter::is_wanted(Lane lane) const {
  const std::scoped_lock lock(mutex_);
  return resting_.size() < most_resting &&
         std::ranges::any_of(waiters_, [&](const Waiter& one) { return one.lane == lane && !one.received; });
}

std::vector<Receipt> DeliveryRouter::take_unwanted(Instant time) {
  const std::scoped_lock lock(mutex_);
  std::vector<Receipt> unwanted;
  resting_.remove_if([&](const Resting& one) {
    if (one.until <= time) release(unwanted.emplace_back(one.received.receipt));
    return one.until <= time;
  });
  return unwanted;
}

std::vector<Task> DeliveryRouter::tasks_in_hand() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Task> tasks;
  for (const auto& [receipt, held] : held_) {
    if (held.remembered_until > Clock::now()) tasks.push_back(held.task);
  }
  return tasks;
}

}  // namespace ethidx::queue
