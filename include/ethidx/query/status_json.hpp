// The parts of the status that `ethidx status --json` and the API write alike.
#pragma once

#include <boost/json/value.hpp>

#include "ethidx/query/status.hpp"

namespace ethidx::query {

template <class Value>
boost::json::value or_null(const std::optional<Value>& value) {
  return value ? boost::json::value(*value) : boost::json::value();
}

/// An array of what `convert` makes of each item.
template <class Items, class Convert>
boost::json::array array_json(const Items& items, const Convert& convert) {
  boost::json::array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

boost::json::object range_json(BlockRange blocks);
boost::json::object levels_json(const BlocksByLevel& blocks);
boost::json::object trust_json(const StreamCoverage::Trust& trust);
boost::json::object projection_json(const ProjectionStatus& projection);
boost::json::object webhook_json(const WebhookStatus& webhook);
boost::json::value archive_json(const std::optional<ArchiveStatus>& archive);
boost::json::object removed_json(const RemovedBlocks& removed);

}  // namespace ethidx::query
