#pragma once

#include "ethidx/abi/catalog.hpp"
#include "ethidx/config/settings.hpp"

namespace ethidx::config {

struct KnownEvent {
  const abi::Declaration* declaration;
  std::string view;
};

/// The events that `name` means, by their own name or their view's. An error is about `value`.
std::vector<KnownEvent> events_called(std::string_view name, const Value& value,
                                      const std::vector<abi::Abi>& abis, bool use_library);

}  // namespace ethidx::config
