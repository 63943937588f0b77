#include "ethidx/config/block_expression.hpp"

#include <chrono>

#include "ethidx/base/hex.hpp"
#include "ethidx/base/text.hpp"

namespace ethidx::config {
namespace {

using Kind = BlockExpression::Kind;

std::optional<int64_t> digits_in(std::string_view text) {
  return text.starts_with('-') ? std::nullopt : parse_integer(text);
}

/// Digits, perhaps grouped by underscores, or in threes by commas.
std::optional<int64_t> grouped_number(std::string text) {
  const std::vector<std::string_view> groups = split(text, ',');
  if (!std::all_of(groups.begin() + 1, groups.end(),
                   [](std::string_view group) { return group.size() == 3; }))
    return std::nullopt;
  if (text.starts_with('_') || text.starts_with(',') || text.ends_with('_')) return std::nullopt;
  std::erase_if(text, [](char letter) { return letter == '_' || letter == ','; });
  return digits_in(text);
}

std::optional<int64_t> block_count(std::string text) {
  if (text.starts_with("0x")) return parse_quantity(text);
  const size_t zeros = text.ends_with('m') ? 6 : text.ends_with('k') ? 3 : 0;
  if (zeros == 0) return grouped_number(text);
  text.pop_back();
  const std::vector<std::string_view> parts = split(text, '.');
  const std::string_view fraction = parts.size() == 2 ? parts[1] : "";
  if (parts.size() > 2 || fraction.size() > zeros || !digits_in(parts[0])) return std::nullopt;
  return digits_in(fmt::format("{}{:0<{}}", parts[0], fraction, zeros));
}

std::optional<int64_t> first_second_of(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '-');
  const auto part = [&](size_t index) { return static_cast<unsigned>(digits_in(parts[index]).value_or(0)); };
  if (parts.size() != 3 || parts[0].size() != 4 || parts[1].size() > 2 || parts[2].size() > 2)
    return std::nullopt;
  const auto date =
      std::chrono::year(static_cast<int>(part(0))) / std::chrono::month(part(1)) / std::chrono::day(part(2));
  if (!date.ok() || part(0) < 1970) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count();
}

std::pair<Kind, std::optional<int64_t>> read(std::string text) {
  std::erase(text, ' ');
  if (text == "earliest") return {Kind::number, 0};
  if (text == "deployment") return {Kind::deployment, 0};
  for (const auto& [unit, seconds] :
       {std::pair<char, int64_t>('h', 3600), {'d', seconds_per_day}, {'w', 7 * seconds_per_day}}) {
    const auto count = text.ends_with(unit) ? digits_in(text.substr(0, text.size() - 1)) : std::nullopt;
    if (count && *count < max_block / seconds) return {Kind::age, *count * seconds};
  }
  if (text.starts_with('+')) return {Kind::count, block_count(text.substr(1))};
  for (const auto& [tag, kind] :
       {std::pair<std::string, Kind>("latest", Kind::latest), {"finalized", Kind::finalized}}) {
    if (text == tag) return {kind, 0};
    if (text.starts_with(tag + "-")) return {kind, block_count(text.substr(tag.size() + 1))};
  }
  if (text.find('-') != std::string::npos) return {Kind::date, first_second_of(text)};
  return {Kind::number, block_count(text)};
}

}  // namespace

int64_t BlockExpression::first_second() const {
  return kind == Kind::date ? amount
                            : std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()) - amount;
}

int64_t BlockExpression::second_after() const {
  return first_second() + (kind == Kind::date ? seconds_per_day : 1);
}

BlockExpression parse_block_expression(const Value& value) {
  const auto [kind, amount] = read(to_lower(trim(value.text)));
  if (!amount || *amount >= max_block || (kind == Kind::count && *amount == 0)) {
    throw value.wrong(
        "'{}' is not a block; write 18000000, 18M, 0x112a880, latest, latest-1000, finalized, 2024-03-01, "
        "30d or deployment",
        printable(value.text, 60));
  }
  return {kind, *amount};
}

}  // namespace ethidx::config
