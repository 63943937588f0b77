#pragma once

#include "ethidx/model/broker.hpp"
#include "ethidx/queue/broker_url.hpp"

namespace ethidx::queue {

struct BrokerSettings {
  BrokerUrl url;
  std::string prefix = "ethidx";  ///< Of the queues' names.
  Duration startup_wait{};        ///< For a broker that is not up yet.
};

/// Connects and declares the queues, or throws Error. `database` identifies the one that the tasks are for.
std::unique_ptr<Broker> connect_rabbitmq(const BrokerSettings& settings, std::string database,
                                         const std::stop_token& stop);

struct BrokerSurvey {
  std::string version;
  size_t ready = 0;
  size_t delayed = 0;
  size_t dead = 0;
};

/// It only inspects the broker, and declares no queue. Throws Error.
BrokerSurvey survey_rabbitmq(const BrokerSettings& settings, const std::stop_token& stop);

}  // namespace ethidx::queue
