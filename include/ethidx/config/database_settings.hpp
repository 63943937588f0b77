#pragma once

#include "ethidx/base/time.hpp"
#include "ethidx/config/settings.hpp"

namespace ethidx::config {

std::string schema_in(const Settings& settings);

std::filesystem::path data_dir(const Settings& settings);

/// How long a server that does not answer at the start is waited for.
Duration startup_wait(const Settings& settings);

}  // namespace ethidx::config
