#include "rabbit_transport.hpp"

#include <atomic>
#include <future>

#include "ethidx/base/notifier.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/queue/task_message.hpp"

namespace ethidx::queue {
namespace {

constexpr auto between_tries = 50ms;
constexpr auto count_patience = 5s;

/// What a transport shares with its consumers and their deliveries, which may outlive it.
struct Shared {
  std::shared_ptr<BrokerLink> link;
  ChainId chain_id = 0;
  Guarded<std::vector<DeadTask>> dead;
  std::atomic<int> unsettled = 0;

  [[nodiscard]] Outgoing message_for(const Task& task, Lane lane, Duration delay = {}) const {
    return link->layout().to_lane(lane, task_to_json(task, link->database()), delay);
  }
};

struct Window {
  std::atomic<int> unsettled = 0;
  Notifier opened;
};

class RabbitDelivery final : public Delivery {
 public:
  RabbitDelivery(std::shared_ptr<Shared> shared, std::shared_ptr<Window> window, ReceivedTask received)
      : shared_(std::move(shared)), window_(std::move(window)), received_(std::move(received)) {
    ++shared_->unsettled;
    ++window_->unsettled;
  }
  RabbitDelivery(const RabbitDelivery&) = delete;
  RabbitDelivery& operator=(const RabbitDelivery&) = delete;

  ~RabbitDelivery() override {
    // Part of a split task has been published already, so only the part that was kept may go back.
    if (is_split_) replace_with({shared_->message_for(received_.task, received_.lane)});
    if (is_settled_) return;
    link().router().put_back(std::move(received_));
    make_room();
  }

  [[nodiscard]] const Task& task() const override { return received_.task; }
  [[nodiscard]] bool redelivered() const override { return received_.redelivered; }

  void keep_first(int64_t count) override {
    const BlockRange kept = received_.task.blocks.first(count);
    const Task rest = received_.task.narrowed_to({kept.to + 1, received_.task.blocks.to});
    if (rest.blocks.empty()) return;
    link().post_for(received_.id, [message = shared_->message_for(rest, received_.lane)](
                                      BrokerSession& session) { session.publish(message); });
    received_.task.blocks = kept;
    is_split_ = true;
  }

  void ack() override { replace_with({}); }

  void retry(std::vector<Task> tasks, Duration delay) override {
    std::vector<Outgoing> messages;
    messages.reserve(tasks.size());
    for (const Task& task : tasks) messages.push_back(shared_->message_for(task, received_.lane, delay));
    replace_with(std::move(messages));
  }

  void count_attempt() override { ++received_.task.attempts; }

  void dead_letter(std::string reason) override {
    if (is_settled_) return;
    shared_->dead.lock()->push_back({received_.task, reason});
    replace_with({link().layout().to_dead(task_to_json(received_.task, link().database()), reason)});
  }

 private:
  [[nodiscard]] BrokerLink& link() const { return *shared_->link; }

  void replace_with(std::vector<Outgoing> messages) {
    if (is_settled_.exchange(true)) return;
    link().post_for(received_.id,
                    [messages = std::move(messages), tag = received_.id.tag](BrokerSession& session) {
                      for (const Outgoing& message : messages) session.publish(message);
                      session.ack(tag);
                    });
    link().router().note_settled(received_.id);
    make_room();
  }

  void make_room() const {
    --shared_->unsettled;
    --window_->unsettled;
    window_->opened.notify();
  }

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Window> window_;
  ReceivedTask received_;
  bool is_split_ = false;
  std::atomic<bool> is_settled_ = false;
};

class RabbitConsumer final : public Consumer {
 public:
  RabbitConsumer(std::shared_ptr<Shared> shared, Lane lane, int prefetch)
      : shared_(std::move(shared)), lane_(lane), prefetch_(prefetch) {
    shared_->link->router().count_consumer(shared_->chain_id, 1);
  }
  ~RabbitConsumer() override { shared_->link->router().count_consumer(shared_->chain_id, -1); }
  RabbitConsumer(const RabbitConsumer&) = delete;
  RabbitConsumer& operator=(const RabbitConsumer&) = delete;

  std::unique_ptr<Delivery> receive(const std::stop_token& stop) override {
    for (uint64_t heard = window_->opened.count(); window_->unsettled >= prefetch_ && !stop.stop_requested();
         heard = window_->opened.count()) {
      window_->opened.wait(heard, 1h, stop);
    }
    std::optional<ReceivedTask> received = shared_->link->router().await(lane_, shared_->chain_id, stop);
    return received ? std::make_unique<RabbitDelivery>(shared_, window_, std::move(*received)) : nullptr;
  }

 private:
  std::shared_ptr<Shared> shared_;
  std::shared_ptr<Window> window_ = std::make_shared<Window>();
  Lane lane_;
  int prefetch_;
};

class RabbitTransport final : public Transport {
 public:
  RabbitTransport(std::shared_ptr<BrokerLink> link, ChainId chain_id, size_t capacity) : capacity_(capacity) {
    shared_->link = std::move(link);
    shared_->chain_id = chain_id;
  }

  bool publish(Task task, Lane lane, const std::stop_token& stop) override {
    const auto send = [message = shared_->message_for(task, lane)](BrokerSession& session,
                                                                   const Reply& reply) {
      session.publish(message);
      session.after_confirmation([reply] { reply(1); });
    };
    do {
      if (ready_in({shared_->link->layout().queue_of(lane)}, stop) < capacity_ && ask(send, stop))
        return true;
    } while (sleep_for(between_tries, stop));
    return false;
  }

  [[nodiscard]] bool has_room(Lane lane) const override {
    return ready_in({shared_->link->layout().queue_of(lane)}, Deadline(count_patience).token()) < capacity_;
  }

  std::unique_ptr<Consumer> consume(Lane lane, int prefetch) override {
    return std::make_unique<RabbitConsumer>(shared_, lane, prefetch);
  }

  std::vector<DeadTask> take_dead() override { return std::exchange(*shared_->dead.lock(), {}); }

  // The broker does not tell what other processes hold.
  [[nodiscard]] bool drained() const override {
    const QueueLayout& layout = shared_->link->layout();
    std::vector<std::string> queues = layout.retry_queues();
    for (const Lane lane : {Lane::head, Lane::backfill}) queues.push_back(layout.queue_of(lane));
    return shared_->unsettled == 0 && ready_in(queues, Deadline(count_patience).token()) == 0;
  }

 private:
  using Reply = std::function<void(size_t)>;

  /// Nothing if it is stopped, or the connection is lost before the reply.
  std::optional<size_t> ask(std::function<void(BrokerSession&, const Reply&)> question,
                            const std::stop_token& stop) const {
    auto promise = std::make_shared<std::promise<size_t>>();
    std::future<size_t> answer = promise->get_future();
    shared_->link->post(
        [question = std::move(question), promise = std::move(promise)](BrokerSession& session) {
          question(session, [promise](size_t value) { promise->set_value(value); });
        });
    while (answer.wait_for(between_tries) != std::future_status::ready) {
      if (stop.stop_requested()) return std::nullopt;
    }
    try {
      return answer.get();
    } catch (const std::future_error&) {
      return std::nullopt;
    }
  }

  /// Returns SIZE_MAX if the broker does not answer, so that the queues count as full.
  [[nodiscard]] size_t ready_in(const std::vector<std::string>& queues, const std::stop_token& stop) const {
    return ask([queues](BrokerSession& session, const Reply& reply) { session.count(queues, reply); }, stop)
        .value_or(SIZE_MAX);
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  size_t capacity_;
};

}  // namespace

std::unique_ptr<Transport> make_rabbit_transport(std::shared_ptr<BrokerLink> link, ChainId chain_id,
                                                 size_t capacity) {
  return std::make_unique<RabbitTransport>(std::move(link), chain_id, capacity);
}

}  // namespace ethidx::queue
