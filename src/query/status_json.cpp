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

boost::json::object webhook_json(const WebhookStatus& webhook) {
  return {{"name", webhook.name},
          {"view", webhook.view},
          {"receiver", webhook.receiver},
          {"state", webhook.state},
          {"reason", or_null(webhook.reason)},
          {"applied_block", webhook.applied_block},
          {"lag_blocks", webhook.lag_blocks},
          {"pending", webhook.pending},
          {"delivered", webhook.delivered},
          {"delivered_at", or_null(webhook.delivered_at)},
          {"failing_since", or_null(webhook.failing_since)}};
}

boost::json::value archive_json(const std::optional<ArchiveStatus>& archive) {
  if (!archive) return nullptr;
  return boost::json::object{{"folder", archive->folder},
                             {"last_block", or_null(archive->last_block)},
                             {"error", or_null(archive->error)},
                             {"checked_at", or_null(archive->checked_at)}};
}

boost::json::object removed_json(const RemovedBlocks& removed) {
  return {{"stream", removed.stream},
          {"task", removed.task},
          {"ranges", array_json(removed.blocks.ranges(), range_json)}};
}

}  // namespace ethidx::query
