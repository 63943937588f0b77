#include "support/shared_data.hpp"

#include <catch2/catch.hpp>

namespace ethidx::test {

std::optional<std::filesystem::path> shared_data(std::string_view relative) {
  auto path = std::filesystem::path(ETHIDX_SOURCE_DIR) / "../shared/data" / relative;
  if (std::filesystem::exists(path)) return path;
  WARN("SKIPPED: ../shared/data/" << relative << " is not there");
  return std::nullopt;
}

}  // namespace ethidx::test
