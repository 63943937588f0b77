#pragma once

#include <string>
#include <vector>

#include "ethidx/model/endpoint.hpp"

namespace ethidx::config {

// Errors are UsageError, and never quote a URL or a header.

/// Trims the URL, checks it, and names the endpoint after its host if it has no name.
EndpointConfig checked_endpoint(EndpointConfig endpoint);

/// One JSON entry: a URL, or an object with `url` and any of `name`, `active`, `headers`, `slots`, `rate` and
/// `daily_calls`. `slots` is 0 if it is not given.
EndpointConfig parse_endpoint_entry(std::string_view json);

/// The content of an `rpcs.json`, or of a list of URLs. An entry that is wrong is skipped, with a warning.
std::vector<EndpointConfig> parse_endpoint_file(std::string_view content, std::vector<std::string>& warnings);

}  // namespace ethidx::config
