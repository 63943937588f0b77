#include "ethidx/queue/rabbitmq.hpp"

#include "ethidx/base/log.hpp"
#include "rabbit_transport.hpp"

namespace ethidx::queue {
namespace {

constexpr auto between_warnings = 10s;

class RabbitBroker final : public Broker {
 public:
  explicit RabbitBroker(std::shared_ptr<BrokerLink> link) : link_(std::move(link)) {}

  std::unique_ptr<Transport> transport_for(ChainId chain_id, size_t capacity) override {
    return make_rabbit_transport(link_, chain_id, capacity);
  }
  [[nodiscard]] std::vector<Task> tasks_in_hand() const override { return link_->router().tasks_in_hand(); }
  [[nodiscard]] std::optional<std::string> trouble() const override { return link_->trouble(); }

 private:
  std::shared_ptr<BrokerLink> link_;
};

Error unusable(const BrokerUrl& url, const BrokerError& error) {
  return Error("cannot use RabbitMQ at {}: {}; check {}--broker or RABBITMQ_URL", url.address(), error.what(),
               error.passing() ? "that it is running, and " : "");
}

std::unique_ptr<BrokerSession> first_session(const BrokerSettings& settings, const std::stop_token& stop) {
  const Instant deadline = Clock::now() + settings.startup_wait;
  Instant next_warning;
  for (int tries = 0;; ++tries) {
    try {
      return std::make_unique<BrokerSession>(settings.url, QueueLayout(settings.prefix), stop);
    } catch (const BrokerError& error) {
      if (stop.stop_requested()) throw Cancelled();
      if (!error.passing() || Clock::now() >= deadline) throw unusable(settings.url, error);
      if (Clock::now() >= next_warning) {
        next_warning = Clock::now() + between_warnings;
        log::warning("waiting for RabbitMQ at {}: {}", settings.url.address(), error.what());
      }
    }
    if (!sleep_for(backoff(100ms, tries, 1s), stop)) throw Cancelled();
  }
}

}  // namespace

std::unique_ptr<Broker> connect_rabbitmq(const BrokerSettings& settings, std::string database,
                                         const std::stop_token& stop) {
  return std::make_unique<RabbitBroker>(
      std::make_shared<BrokerLink>(settings, std::move(database), first_session(settings, stop)));
}

BrokerSurvey survey_rabbitmq(const BrokerSettings& settings, const std::stop_token& stop) {
  try {
    AmqpConnection connection(settings.url, stop);
    const QueueLayout layout(settings.prefix);
    const auto length_of = [&](const std::string& queue) { return connection.look_up(queue).value_or(0); };
    BrokerSurvey survey{connection.server_version()};
    for (const Lane lane : {Lane::head, Lane::backfill}) survey.ready += length_of(layout.queue_of(lane));
    for (const std::string& queue : layout.retry_queues()) survey.delayed += length_of(queue);
    survey.dead = length_of(layout.dead_queue());
    connection.close();
    return survey;
  } catch (const BrokerError& error) {
    if (stop.stop_requested()) throw Cancelled();
    throw unusable(settings.url, error);
  }
}

}  // namespace ethidx::queue
