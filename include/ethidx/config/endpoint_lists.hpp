#pragma once

#include "ethidx/config/settings.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/store/catalog/endpoints.hpp"

namespace ethidx::config {

struct NamedEndpoints {
  std::vector<store::EndpointList> lists;  ///< Empty if the user names none.
  std::vector<std::string> warnings;       ///< About entries that were skipped.

  /// Each URL once, as its last entry has it.
  [[nodiscard]] std::vector<EndpointConfig> all() const;
  bool operator==(const NamedEndpoints&) const = default;
};

NamedEndpoints named_endpoints(const Settings& settings);

/// Keyless public endpoints. Empty for a chain that has no list.
std::vector<EndpointConfig> built_in_endpoints(ChainId chain_id, const Settings& settings);

}  // namespace ethidx::config
