#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ethidx/base/text.hpp"

namespace ethidx::cli {
namespace {

using Shares = std::vector<std::pair<std::string_view, int64_t>>;

std::string in_percent(const Shares& shares) {
  int64_t total = 0;
  for (const auto& [name, blocks] : shares) total += blocks;
  std::vector<std::string> parts;
  for (const auto& [name, blocks] : shares) {
    if (blocks == 0) continue;
    const double percent =
        std::clamp(100 * static_cast<double>(blocks) / static_cast<double>(total), 0.1, 99.9);
    parts.push_back(fmt::format("{} {}%", name, blocks == total ? "100" : fmt::format("{:.1f}", percent)));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

}  // namespace

void print_table(const std::vector<TableRow>& rows) {
  std::vector<size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell does not count towards its column's width.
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
  Shares shares;
  for (const auto& [level, blocks] : blocks_at) shares.emplace(shares.begin(), to_string(level), blocks);
  return in_percent(shares);
}

std::string trust_shares(int64_t proved, int64_t confirmed, int64_t unconfirmed) {
  return in_percent({{"proved", proved}, {"confirmed", confirmed}, {"on one endpoint's word", unconfirmed}});
}

}  // namespace ethidx::cli
