#include <catch2/catch.hpp>
#include <future>
#include <set>

#include "ethidx/base/threads.hpp"
#include "ethidx/queue/local_transport.hpp"
#include "queue/fresh_queues.hpp"

using namespace ethidx;

namespace {

constexpr size_t capacity = 3;

Task task_for(BlockRange blocks) {
  return {TaskCode::events, 1, "all", blocks};
}

struct Queue {
  explicit Queue(std::string_view kind)
      : broker(kind == "RabbitMQ" ? queue::connect_rabbitmq(fresh_queues(), "test", {}) : nullptr),
        transport(broker ? broker->transport_for(1, capacity) : queue::make_local_transport(capacity)) {}

  void publish(BlockRange blocks, Lane lane = Lane::backfill) const {
    REQUIRE(transport->publish(task_for(blocks), lane, {}));
  }
  [[nodiscard]] std::unique_ptr<Delivery> receive() const { return next_of(*consumer); }
  [[nodiscard]] bool has_nothing_to_give() const {
    return consumer->receive(Deadline(50ms).token()) == nullptr;
  }

  std::unique_ptr<Broker> broker;
  std::unique_ptr<Transport> transport;
  std::unique_ptr<Consumer> consumer = transport->consume(Lane::backfill, 2);
};

struct InProcess : Queue {
  InProcess() : Queue("in-process") {}
};

struct RabbitMQ : Queue {
  RabbitMQ() : Queue("RabbitMQ") {}
};

}  // namespace

TEMPLATE_TEST_CASE("tasks come in order", "", InProcess, RabbitMQ) {
  const TestType queue;
  queue.publish({1, 1});
  queue.publish({2, 2});
  for (const BlockNumber expected : {1, 2}) {
    const auto delivery = queue.receive();
    CHECK(delivery->task().blocks.from == expected);
    CHECK_FALSE(queue.transport->drained());
    delivery->ack();
  }
  CHECK(queue.transport->drained());
}

TEMPLATE_TEST_CASE("the head's lane passes a full backfill, and its retries stay in it", "", InProcess,
                   RabbitMQ) {
  const TestType queue;
  for (const BlockNumber block : {1, 2, 3}) queue.publish({block, block});
  queue.publish({9, 9}, Lane::head);
  const auto head = queue.transport->consume(Lane::head, 1);
  next_of(*head)->retry({task_for({10, 10})}, 10ms);
  CHECK(next_of(*head)->task().blocks.from == 10);
}

TEMPLATE_TEST_CASE("a full queue holds the publisher back until a task is taken", "", InProcess, RabbitMQ) {
  const TestType queue;
  for (const BlockNumber block : {1, 2, 3}) queue.publish({block, block});
  CHECK_FALSE(queue.transport->publish(task_for({4, 4}), Lane::backfill, Deadline(50ms).token()));
  auto waiting = std::async(std::launch::async, [&] {
    return queue.transport->publish(task_for({4, 4}), Lane::backfill, {});
  });
  queue.receive()->ack();
  CHECK(waiting.get());
}

TEMPLATE_TEST_CASE("a consumer gets no more than its prefetch count", "", InProcess, RabbitMQ) {
  const TestType queue;
  for (const BlockNumber block : {1, 2, 3}) queue.publish({block, block});
  const auto first = queue.receive();
  const auto second = queue.receive();
  CHECK(queue.has_nothing_to_give());
  first->ack();
  CHECK(queue.receive()->task().blocks.from == 3);
}

TEMPLATE_TEST_CASE("a delivery that is dropped unsettled comes again, marked", "", InProcess, RabbitMQ) {
  const TestType queue;
  queue.publish({1, 5});
  CHECK_FALSE(queue.receive()->redelivered());
  const auto again = queue.receive();
  CHECK(again->redelivered());
  CHECK(again->task().blocks == BlockRange{1, 5});
}

TEMPLATE_TEST_CASE("a retry waits out its delay, and holds up no shorter one", "", InProcess, RabbitMQ) {
  const TestType queue;
  queue.publish({1, 1});
  queue.publish({2, 3});
  queue.receive()->retry({task_for({1, 1})}, 1h);
  queue.receive()->retry({task_for({2, 2})}, 10ms);
  const auto soonest = queue.receive();
  CHECK(soonest->task().blocks == BlockRange{2, 2});
  soonest->ack();
  CHECK(queue.has_nothing_to_give());
  CHECK_FALSE(queue.transport->drained());
}

TEMPLATE_TEST_CASE("keeping the first blocks queues the rest", "", InProcess, RabbitMQ) {
  const TestType queue;
  queue.publish({1, 10});
  const auto first = queue.receive();
  first->keep_first(4);
  CHECK(first->task().blocks == BlockRange{1, 4});
  CHECK(queue.receive()->task().blocks == BlockRange{5, 10});
}

TEMPLATE_TEST_CASE("a dead-lettered task is dead with its reason, and settles only once", "", InProcess,
                   RabbitMQ) {
  const TestType queue;
  queue.publish({7, 7});
  const auto delivery = queue.receive();
  delivery->dead_letter("no luck");
  delivery->retry({delivery->task()}, 0s);
  CHECK(queue.transport->drained());
  const std::vector<DeadTask> dead = queue.transport->take_dead();
  REQUIRE(dead.size() == 1);
  CHECK(dead[0].task.blocks == BlockRange{7, 7});
  CHECK(dead[0].reason == "no luck");
}

TEMPLATE_TEST_CASE("of a dropped delivery, only the blocks that it kept come again", "", InProcess,
                   RabbitMQ) {
  const TestType queue;
  queue.publish({1, 10});
  queue.receive()->keep_first(4);
  std::set<std::string> ranges;
  while (ranges.size() < 2) {
    const auto delivery = queue.receive();
    ranges.insert(to_string(delivery->task().blocks));
    delivery->ack();
  }
  CHECK(ranges == std::set<std::string>{"1-4", "5-10"});
  CHECK(queue.transport->drained());
}
