#pragma once

#include "ethidx/projection/definition.hpp"

namespace ethidx::marketplace {

/// The chain whose events a mapping describes. Every function here throws UsageError for a mistake, with its
/// place.
struct Target {
  bool has_move_events = false;
  /// The one EVM event with a name, given that and the place to blame.
  std::function<abi::Declaration(const std::string&, const std::string&)> event_called;
};

std::vector<std::string> shipped_mappings();

/// The SQL of the projection for one of `shipped_mappings`.
projection::Files shipped_mapping(const std::string& name, const Target& target);

/// The same for a TOML file, whose stem names the market.
projection::Files read_mapping(const std::filesystem::path& file, const Target& target);

}  // namespace ethidx::marketplace
