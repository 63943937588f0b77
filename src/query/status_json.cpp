#include "ethidx/query/status_json.hpp"

namespace ethidx::query {

boost::json::object range_json(BlockRange blocks) {
  return {{"from_block", blocks.from}, {"to_block", blocks.to}};
}

boost::json::object levels_json(const BlocksByLevel& blocks) {
  boost::json::object levels;
  for (const Verification level : verification_levels)
    levels[to_string(level)] = blocks.at(static_cast<size_t>(level));
  return levels;
}

boost::json::object trust_json(const StreamCoverage::Trust& trust) {
  return {{"proved", trust.proved}, {"confirmed", trust.confirmed}, {"unconfirmed", trust.unconfirmed}};
}

boost::json::object projection_json(const ProjectionStatus& projection) {
  const auto cursor_json = [](const ProjectionStatus::Cursor& cursor) {
    return boost::json::object{{"stream", cursor.stream}, {"seqno", cursor.seqno}, {"unit", cursor.unit}};
  };
  return {{"name", projection.name},
          {"state", name_of(projection.state)},
          {"reason", or_null(projection.reason)},
          {"rebuilding", projection.rebuilding},
          {"applied_block", or_null(projection.applied_block)},
          {"lag_blocks", projection.lag_blocks},
          {"cursors", array_json(projection.cursors, cursor_json)}};
}

}  // namespace ethidx::query
