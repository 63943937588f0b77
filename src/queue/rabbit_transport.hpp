#pragma once

#include "broker_link.hpp"

namespace ethidx::queue {

std::unique_ptr<Transport> make_rabbit_transport(std::shared_ptr<BrokerLink> link, ChainId chain_id,
                                                 size_t capacity);

}  // namespace ethidx::queue
