#include "ethidx/base/errors.hpp"
#include "ethidx/queue/task_message.hpp"
#include "queue/fresh_queues.hpp"

using namespace ethidx;
using namespace ethidx::queue;
using Catch::Contains;

TEST_CASE("a task that outlasts several heartbeats stays with its consumer") {
  BrokerSettings settings = fresh_queues();
  settings.url.heartbeat = 1s;
  const auto broker = connect_rabbitmq(settings, "test", {});
  const auto transport = broker->transport_for(1, 10);
  const auto consumer = transport->consume(Lane::backfill, 2);
  REQUIRE(transport->publish({TaskCode::events, 1, "all", {1, 1}}, Lane::backfill, {}));
  const auto delivery = next_of(*consumer);
  CHECK(consumer->receive(Deadline(4s).token()) == nullptr);
  CHECK(broker->tasks_in_hand().size() == 1);
  delivery->ack();
  CHECK(transport->drained());
}

TEST_CASE("a busy chain's tasks hold up no other chain's, and wait for their own consumer") {
  const auto broker = connect_rabbitmq(fresh_queues(), "test", {});
  const auto busy = broker->transport_for(1, 10);
  const auto idle = broker->transport_for(-1, 10);
  const auto of_busy = busy->consume(Lane::backfill, 1);
  for (const ChainId chain_id : {1, 1, -1})
    REQUIRE(busy->publish({TaskCode::events, chain_id, "all", {1, 1}}, Lane::backfill, {}));
  const auto passed = next_of(*idle->consume(Lane::backfill, 1));
  CHECK(passed->task().chain_id == -1);
  for (int taken = 0; taken < 2; ++taken) {
    const auto delivery = next_of(*of_busy);
    CHECK(delivery->task().chain_id == 1);
    delivery->ack();
  }
}

TEST_CASE("URLs are read as people type them") {
  const auto read = [](std::string_view text) {
    const BrokerUrl url = parse_broker_url(text);
    return fmt::format("{} {} {} {}{}", url.user, url.password, url.address(), url.vhost,
                       url.uses_tls ? " tls" : "");
  };
  for (const char* text :
       {"amqp://h", "amqp://h/", "amqp://h//", "amqp://h/%2F", "AMQP://h:5672", " h:5672\r\n", "h",
        "amqp://h/%2f?heartbeat=30&frame_max=8192", "amqp://h?heartbeat=30"}) {
    CHECK(read(text) == "guest guest h:5672 /");
  }
  CHECK(read("amqp://u:mi_contrase%C3%B1a@h") == "u mi_contraseña h:5672 /");
  CHECK(read("amqp://u:mi_contraseña@h") == "u mi_contraseña h:5672 /");
  CHECK(read("amqps://u:p%40x@h/v") == "u p@x h:5671 v tls");
  CHECK(read("amqp://u:a@b/c?d#e:100%@h:1/a/b") == "u a@b/c?d#e:100% h:1 a/b");
  CHECK(read("amqp://[::1]:5673/v") == "guest guest [::1]:5673 v");
  CHECK(read("amqp://[fe80::1%eth0]") == "guest guest [fe80::1%eth0]:5672 /");
  CHECK(read("my_broker/a #1/../é") == "guest guest my_broker:5672 a #1/../é");
  CHECK(parse_broker_url("amqp://h?heartbeat=30").heartbeat == 30s);
}

TEST_CASE("a wrong URL is refused without being quoted") {
  for (const char* text : {"http://u:secret@h", "amqp://u:secret@", "amqp://u:secret", "amqp://u:secret@h:0",
                           "amqp://u:secret@[::1", "amqp://h?heartbeat=secret", "amqps://h?verify=secret",
                           "amqp://h?cacertfile=secret", "amqps://h?keyfile=secret", "secret word", "",
                           "amqp:///secret", "amqp://u:secret@h:65536"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_broker_url(text), UsageError);
    CHECK_THROWS_WITH(parse_broker_url(text), !Contains("secret"));
  }
}

TEST_CASE("a task comes through its message whole, and only for its own database") {
  const Task sent{TaskCode::transactions,
                  -1,
                  "\"é\"\n",
                  {5, max_block - 1},
                  3,
                  {7, 8},
                  LevelBounds{Verification::bloom, Verification::receipts}};
  const std::string message = task_to_json(sent, "ours");
  const Task got = task_from_json(message, "ours");
  CHECK(std::tie(got.code, got.chain_id, got.stream, got.blocks, got.attempts, got.failed_on,
                 got.is_foreign) == std::tie(sent.code, sent.chain_id, sent.stream, sent.blocks,
                                             sent.attempts, sent.failed_on, sent.is_foreign));
  CHECK(got.levels.value().least == Verification::bloom);
  CHECK(got.levels.value().most == Verification::receipts);
  CHECK_THROWS_WITH(task_from_json(message, "theirs"), Contains("another database"));
}
