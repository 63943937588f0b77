#pragma once

#include <map>

#include "ethidx/pg/database.hpp"

namespace ethidx::pg {

using LocationOptions = std::map<std::string, std::string>;

/// The libpq options in a URL or string. Throws UsageError, which never quotes a password.
LocationOptions parse_location(const std::string& location);

/// The options with which another client finds ethidx's tables by their bare names.
LocationOptions client_options(const Database& database);

std::string to_url(LocationOptions options);

}  // namespace ethidx::pg
