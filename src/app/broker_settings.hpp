#pragma once

#include "ethidx/queue/rabbitmq.hpp"
#include "storage.hpp"

namespace ethidx::app {

/// Nothing if no broker is named. Throws UsageError.
std::optional<queue::BrokerSettings> broker_settings(const Settings& settings);

/// Null if none is named. The schema must be up to date.
std::unique_ptr<Broker> connect_broker(const std::optional<queue::BrokerSettings>& settings, Storage& storage,
                                       const std::stop_token& stop);

}  // namespace ethidx::app
