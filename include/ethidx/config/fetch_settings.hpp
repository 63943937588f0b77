#pragma once

#include "ethidx/config/endpoint_lists.hpp"
#include "ethidx/contracts/keeper.hpp"
#include "ethidx/sync/decoder.hpp"

namespace ethidx::config {

/// The settings of a command that fetches, checked before anything is started.
struct FetchSettings {
  explicit FetchSettings(const Settings& settings);

  Settings source;
  NamedEndpoints named;
  sync::DecodingOptions decoding;
  std::optional<int> workers;
  std::optional<int> writers;
  std::optional<Duration> patience;  ///< A follower has none.
};

sync::DecodingOptions decoding_options(const Settings& settings);
contracts::ContractOptions contract_options(const Settings& settings);

}  // namespace ethidx::config
