#pragma once

#include "amqp_connection.hpp"

namespace ethidx::queue {

/// Connects the socket of `state`, over TLS if the URL says so. Throws BrokerError.
void open_socket(amqp_connection_state_t_* state, const BrokerUrl& url);

}  // namespace ethidx::queue
