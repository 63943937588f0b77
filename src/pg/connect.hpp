#pragma once

#include <libpq-fe.h>

#include <memory>
#include <stop_token>
#include <string>

namespace ethidx::pg {

/// Tries the location's hosts in turn, each for its `connect_timeout`. The result's status tells whether one
/// answered. Throws Cancelled.
std::shared_ptr<PGconn> connect_to(const std::string& location, const std::stop_token& stop);

}  // namespace ethidx::pg
