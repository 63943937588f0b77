#include <catch2/catch.hpp>
#include <future>

#include "ethidx/base/threads.hpp"
#include "ethidx/queue/local_transport.hpp"

using namespace ethidx;

namespace {

Task task_for(BlockRange blocks) {
  return {TaskCode::events, 1, "all", blocks};
}

struct Queue {
  void publish(BlockRange blocks, Lane lane = Lane::backfill) const {
    REQUIRE(transport->publish(task_for(blocks), lane, {}));
  }
  [[nodiscard]] std::unique_ptr<Delivery> receive() const { return consumer->receive({}); }
  [[nodiscard]] bool has_nothing_to_give() const {
    return consumer->receive(Deadline(50ms).token()) == nullptr;
  }

  std::unique_ptr<Transport> transport = queue::make_local_transport(3);
  std::unique_ptr<Consumer> consumer = transport->consume(2);
};

}  // namespace

TEST_CASE_METHOD(Queue, "tasks come in order, and the head's lane first") {
  publish({1, 1});
  publish({2, 2});
  publish({9, 9}, Lane::head);
  for (const BlockNumber expected : {9, 1, 2}) {
    const auto delivery = receive();
    CHECK(delivery->task().blocks.from == expected);
    CHECK_FALSE(transport->drained());
    delivery->ack();
  }
  CHECK(transport->drained());
}

TEST_CASE_METHOD(Queue, "a full queue holds the publisher back until a task is taken") {
  for (const BlockNumber block : {1, 2, 3}) publish({block, block});
  CHECK_FALSE(transport->publish(task_for({4, 4}), Lane::backfill, Deadline(50ms).token()));
  auto waiting = std::async(std::launch::async, [&] {
    return transport->publish(task_for({4, 4}), Lane::backfill, {});
  });
  receive()->ack();
  CHECK(waiting.get());
}

TEST_CASE_METHOD(Queue, "a consumer gets no more than its prefetch count") {
  for (const BlockNumber block : {1, 2, 3}) publish({block, block});
  const auto first = receive();
  const auto second = receive();
  CHECK(has_nothing_to_give());
  first->ack();
  CHECK(receive()->task().blocks.from == 3);
}

TEST_CASE_METHOD(Queue, "a delivery that is dropped unsettled comes again, marked") {
  publish({1, 5});
  CHECK_FALSE(receive()->redelivered());
  const auto again = transport->consume(1)->receive({});
  CHECK(again->redelivered());
  CHECK(again->task().blocks == BlockRange{1, 5});
}

TEST_CASE_METHOD(Queue, "a retry waits out its delay, and holds up no shorter one") {
  publish({1, 1});
  publish({2, 3});
  receive()->retry({task_for({1, 1})}, 1h);
  receive()->retry({task_for({2, 2})}, 10ms);
  const auto soonest = receive();
  CHECK(soonest->task().blocks == BlockRange{2, 2});
  soonest->ack();
  CHECK(has_nothing_to_give());
  CHECK_FALSE(transport->drained());
}

TEST_CASE_METHOD(Queue, "keeping the first blocks queues the rest") {
  publish({1, 10});
  const auto first = receive();
  first->keep_first(4);
  CHECK(first->task().blocks == BlockRange{1, 4});
  CHECK(receive()->task().blocks == BlockRange{5, 10});
}

TEST_CASE_METHOD(Queue, "a buried task is dead with its reason, and settles only once") {
  publish({7, 7});
  const auto delivery = receive();
  delivery->bury("no luck");
  delivery->retry({delivery->task()}, 0s);
  CHECK(transport->drained());
  const std::vector<DeadTask> dead = transport->take_dead();
  REQUIRE(dead.size() == 1);
  CHECK(dead[0].task.blocks == BlockRange{7, 7});
  CHECK(dead[0].reason == "no luck");
}
