#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace ethidx::test {

/// A path under the recordings in ../shared/data. Without them it prints that the test is skipped.
std::optional<std::filesystem::path> shared_data(std::string_view relative);

}  // namespace ethidx::test
