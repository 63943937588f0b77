#pragma once

#include "ethidx/app/stream_request.hpp"

namespace ethidx::app {

struct KnownEvent {
  const abi::Declaration* declaration;
  std::string view;
};

/// The events that `name` means, by their own name or their view's. An error is about `value`.
std::vector<KnownEvent> events_called(std::string_view name, const Value& value,
                                      const std::vector<abi::Abi>& abis, bool use_library);

/// Reads the values of `index`, such as `Transfer.from`, against the request's ABIs or else the library.
std::vector<ParameterIndex> read_indexes(const Settings& settings, const StreamRequest& request);

}  // namespace ethidx::app
