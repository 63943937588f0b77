#pragma once

#include <catch2/catch.hpp>

#include "ethidx/base/threads.hpp"
#include "ethidx/queue/rabbitmq.hpp"

namespace ethidx {

/// Empty queues, on the broker that all the tests share.
inline queue::BrokerSettings fresh_queues() {
  static int prefixes = 0;
  const char* const url = std::getenv("TEST_RABBITMQ_URL");
  if (url == nullptr) FAIL("run this through ctest, which starts a broker");
  return {queue::parse_broker_url(url), "test-" + std::to_string(++prefixes)};
}

inline std::unique_ptr<Delivery> next_of(Consumer& consumer) {
  std::unique_ptr<Delivery> delivery = consumer.receive(Deadline(1min).token());
  REQUIRE(delivery);
  return delivery;
}

}  // namespace ethidx
