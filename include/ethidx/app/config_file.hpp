#pragma once

#include "ethidx/app/settings.hpp"

namespace ethidx::app {

/// A TOML file, as layers of settings.
struct ConfigFile {
  Layer top;
  std::map<std::string, Layer> chains;
  std::map<std::string, Layer> streams;
  std::map<std::string, Layer> projections;
};

ConfigFile read_config_file(const std::filesystem::path& path);

}  // namespace ethidx::app
