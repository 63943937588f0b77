#pragma once

#include "ethidx/config/settings.hpp"
#include "ethidx/queue/rabbitmq.hpp"

namespace ethidx::config {

/// Nothing if no broker is named. Throws UsageError.
std::optional<queue::BrokerSettings> broker_settings(const Settings& settings);

}  // namespace ethidx::config
