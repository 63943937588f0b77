#pragma once

#include "ethidx/config/settings.hpp"

namespace ethidx::config {

/// A TOML file, as layers of settings.
struct ConfigFile {
  Layer top;
  std::map<std::string, Layer> chains;
  std::map<std::string, Layer> streams;
  std::map<std::string, Layer> projections;
  std::map<std::string, Layer> webhooks;
};

ConfigFile read_config_file(const std::filesystem::path& path);

}  // namespace ethidx::config
