#pragma once

#include "ethidx/contracts/explorers.hpp"

namespace ethidx::cli {

/// Says which services are asked besides the endpoints, since they learn what the user is indexing.
void log_outside_services(const contracts::ExplorerSettings& explorers,
                          const std::optional<std::string>& fourbyte_url);

}  // namespace ethidx::cli
