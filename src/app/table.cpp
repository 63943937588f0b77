#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ethidx/base/text.hpp"

namespace ethidx::app {

void print_table(const std::vector<TableRow>& rows) {
  std::vector<size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell may run on.
    for (size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column)
      line += fmt::format("  {:<{}}", row[column], widths[column]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string level_shares(const std::map<Verification, int64_t>& blocks_at) {
  int64_t total = 0;
  for (const auto& [level, blocks] : blocks_at) total += blocks;
  std::vector<std::string> parts;
  for (const auto& [level, blocks] : blocks_at) {
    if (blocks == 0) continue;
    const double percent =
        std::clamp(100 * static_cast<double>(blocks) / static_cast<double>(total), 0.1, 99.9);
    parts.insert(parts.begin(), fmt::format("{} {}%", to_string(level),
                                            blocks == total ? "100" : fmt::format("{:.1f}", percent)));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

}  // namespace ethidx::app
