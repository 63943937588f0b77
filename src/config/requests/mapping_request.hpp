#pragma once

#include "ethidx/config/stream_request.hpp"
#include "ethidx/marketplace/mapping.hpp"

namespace ethidx::config {

/// The SQL of the projection `marketplace` for a shipped mapping or a file.
projection::Files mapped_files(const Value& mapping, const marketplace::Target& target);

/// Throws if the mapping would leave out every event of an Aptos stream, as a mistyped name does.
void require_rule_for(const StreamRequest& stream, const projection::Files& files, const Value& mapping);

}  // namespace ethidx::config
