#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace ethidx {

/// Weakest first.
enum class Verification { checked, bloom, receipts };

constexpr std::array verification_levels{Verification::checked, Verification::bloom, Verification::receipts};

inline std::string_view to_string(Verification level) {
  constexpr std::array<std::string_view, 3> names{"checked", "bloom", "receipts"};
  return names.at(static_cast<size_t>(level));
}

inline std::optional<Verification> parse_verification(std::string_view name) {
  for (const Verification level : verification_levels) {
    if (to_string(level) == name) return level;
  }
  return std::nullopt;
}

/// The levels that a run takes: the strongest that the pool serves, between these two.
struct LevelBounds {
  Verification least = Verification::checked;
  Verification most = Verification::checked;
  /// Whether an answer below `receipts` is compared with a second endpoint's, or else sampled.
  bool cross_checked = false;

  bool operator==(const LevelBounds&) const = default;
};

}  // namespace ethidx
