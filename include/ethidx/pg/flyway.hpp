#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ethidx/base/embedded.hpp"

namespace ethidx::pg {

/// The numeric parts of a version, less trailing zeros, so that they compare as Flyway's do.
using Version = std::vector<int64_t>;

struct Migration {
  std::string script;  ///< The file's name.
  std::string version;
  std::string description;
  int32_t checksum = 0;
  std::string sql;
};

Version parse_version(std::string_view text);
int32_t flyway_checksum(std::string_view content);
/// The advisory lock that Flyway takes for the history table of `schema`.
int64_t flyway_lock_key(std::string_view schema);

/// In version order.
std::vector<Migration> read_migrations(const std::vector<EmbeddedFile>& files);

}  // namespace ethidx::pg
