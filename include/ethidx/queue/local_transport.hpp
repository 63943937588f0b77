#pragma once

#include "ethidx/model/transport.hpp"

namespace ethidx::queue {

/// The in-process queue. `capacity` bounds the ready tasks of each lane.
std::unique_ptr<Transport> make_local_transport(size_t capacity);

}  // namespace ethidx::queue
