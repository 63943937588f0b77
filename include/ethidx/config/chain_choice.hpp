#pragma once

#include "ethidx/config/settings.hpp"
#include "ethidx/model/chain.hpp"

namespace ethidx::config {

/// The chain that the settings name, by a name that ethidx knows, one of `stored`, or an id.
std::optional<Chain> chosen_chain(const Settings& settings, const std::vector<Chain>& stored = {});

}  // namespace ethidx::config
