#include "ethidx/queue/local_transport.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

namespace ethidx::queue {
namespace {

// With this many retries waiting, new work would only fail too.
constexpr size_t most_delayed = 256;

struct Message {
  Task task;
  Lane lane = Lane::backfill;
  bool redelivered = false;
};

struct Queues {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::map<Lane, std::deque<Message>> ready{{Lane::head, {}}, {Lane::backfill, {}}};
  std::multimap<Instant, Message> delayed;
  std::vector<DeadTask> dead;
  size_t unsettled = 0;
  uint64_t version = 0;

  void announce() {
    ++version;
    changed.notify_all();
  }

  std::optional<Message> pop(Lane lane) {
    while (!delayed.empty() && delayed.begin()->first <= Clock::now()) {
      Message due = std::move(delayed.extract(delayed.begin()).mapped());
      ready[due.lane].push_back(std::move(due));
    }
    std::deque<Message>& messages = ready[lane];
    if (messages.empty()) return std::nullopt;
    Message first = std::move(messages.front());
    messages.pop_front();
    return first;
  }
};

/// A consumer's count of unsettled deliveries, which may outlive it.
struct Channel {
  std::shared_ptr<Queues> queues;
  int unsettled = 0;
};

class LocalDelivery final : public Delivery {
 public:
  LocalDelivery(std::shared_ptr<Channel> channel, Message message)
      : channel_(std::move(channel)), message_(std::move(message)) {}
  LocalDelivery(const LocalDelivery&) = delete;
  LocalDelivery& operator=(const LocalDelivery&) = delete;

  ~LocalDelivery() override {
    settle([&](Queues& queues) {
      queues.ready[message_.lane].push_front({message_.task, message_.lane, true});
    });
  }

  [[nodiscard]] const Task& task() const override { return message_.task; }
  [[nodiscard]] bool redelivered() const override { return message_.redelivered; }

  void keep_first(int64_t count) override {
    const BlockRange kept = message_.task.blocks.first(count);
    const BlockRange rest{kept.to + 1, message_.task.blocks.to};
    if (rest.empty()) return;
    Queues& queues = *channel_->queues;
    const std::scoped_lock lock(queues.mutex);
    queues.ready[message_.lane].push_front({message_.task.narrowed_to(rest), message_.lane});
    message_.task.blocks = kept;
    queues.announce();
  }

  void ack() override {
    settle([](Queues&) {});
  }

  void retry(std::vector<Task> tasks, Duration delay) override {
    settle([&](Queues& queues) {
      for (Task& task : tasks)
        queues.delayed.emplace(Clock::now() + delay, Message{std::move(task), message_.lane});
    });
  }

  void count_attempt() override { ++message_.task.attempts; }

  void dead_letter(std::string reason) override {
    settle([&](Queues& queues) { queues.dead.push_back({message_.task, std::move(reason)}); });
  }

 private:
  template <class Action>
  void settle(Action action) {
    Queues& queues = *channel_->queues;
    const std::scoped_lock lock(queues.mutex);
    if (std::exchange(settled_, true)) return;
    action(queues);
    --channel_->unsettled;
    --queues.unsettled;
    queues.announce();
  }

  std::shared_ptr<Channel> channel_;
  Message message_;
  bool settled_ = false;
};

class LocalConsumer final : public Consumer {
 public:
  LocalConsumer(std::shared_ptr<Queues> queues, Lane lane, int prefetch)
      : channel_(std::make_shared<Channel>(Channel{std::move(queues)})), lane_(lane), prefetch_(prefetch) {}

  std::unique_ptr<Delivery> receive(const std::stop_token& stop) override {
    Queues& queues = *channel_->queues;
    std::unique_lock lock(queues.mutex);
    while (!stop.stop_requested()) {
      const bool has_room = channel_->unsettled < prefetch_;
      if (auto message = has_room ? queues.pop(lane_) : std::nullopt) {
        ++channel_->unsettled;
        ++queues.unsettled;
        queues.announce();
        return std::make_unique<LocalDelivery>(channel_, std::move(*message));
      }
      const Instant wake =
          has_room && !queues.delayed.empty() ? queues.delayed.begin()->first : Clock::now() + 1h;
      queues.changed.wait_until(lock, stop, wake,
                                [&, seen = queues.version] { return queues.version != seen; });
    }
    return nullptr;
  }

 private:
  std::shared_ptr<Channel> channel_;
  Lane lane_;
  int prefetch_;
};

class LocalTransport final : public Transport {
 public:
  explicit LocalTransport(size_t capacity) : capacity_(capacity) {}

  bool publish(Task task, Lane lane, const std::stop_token& stop) override {
    std::unique_lock lock(queues_->mutex);
    auto& messages = queues_->ready[lane];
    if (!queues_->changed.wait(lock, stop, [&] { return is_below_capacity(lane); })) return false;
    messages.push_back({std::move(task), lane});
    queues_->announce();
    return true;
  }

  [[nodiscard]] bool has_room(Lane lane) const override {
    const std::scoped_lock lock(queues_->mutex);
    return is_below_capacity(lane);
  }

  std::unique_ptr<Consumer> consume(Lane lane, int prefetch) override {
    return std::make_unique<LocalConsumer>(queues_, lane, prefetch);
  }

  std::vector<DeadTask> take_dead() override {
    const std::scoped_lock lock(queues_->mutex);
    return std::exchange(queues_->dead, {});
  }

  [[nodiscard]] bool drained() const override {
    const std::scoped_lock lock(queues_->mutex);
    return queues_->unsettled == 0 && queues_->delayed.empty() && queues_->ready[Lane::head].empty() &&
           queues_->ready[Lane::backfill].empty();
  }

 private:
  [[nodiscard]] bool is_below_capacity(Lane lane) const {
    return queues_->ready[lane].size() < capacity_ &&
           (lane == Lane::head || queues_->delayed.size() < most_delayed);
  }

  size_t capacity_;
  std::shared_ptr<Queues> queues_ = std::make_shared<Queues>();
};

}  // namespace

std::unique_ptr<Transport> make_local_transport(size_t capacity) {
  return std::make_unique<LocalTransport>(capacity);
}

}  // namespace ethidx::queue
