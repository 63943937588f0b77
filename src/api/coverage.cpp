#include "ethidx/base/text.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/query/status_json.hpp"
#include "ethidx/store/dataset.hpp"
#include "routes.hpp"

namespace ethidx::api {
namespace {

namespace json = boost::json;

json::object segment_json(const query::StreamCoverage::Segment& segment) {
  json::object object = query::range_json(segment.blocks);
  for (const auto& level : query::levels_json(segment.covered_at)) object[level.key()] = level.value();
  object["missing"] = segment.missing;
  return object;
}

json::object coverage_map(const query::StreamCoverage& stream, int64_t most_segments, size_t limit,
                          int64_t gap_offset) {
  json::array segments;
  for (const auto& segment : stream.segments(most_segments)) segments.push_back(segment_json(segment));
  json::array ranges;
  json::array gaps;
  for (const auto& [blocks, level] : stream.pieces) {
    json::array& list = level ? ranges : gaps;
    if (list.size() == limit || (!level && gap_offset-- > 0)) continue;
    json::object range = query::range_json(blocks);
    if (level) range["verification"] = to_string(*level);
    list.push_back(std::move(range));
  }
  return {{"chain_id", stream.chain_id},
          {"stream_id", stream.stream_id},
          {"name", stream.name},
          {"task", stream.task},
          {"from_block", stream.span().from},
          {"to_block", stream.span().to},
          {"segments", std::move(segments)},
          {"ranges", std::move(ranges)},
          {"range_count", std::ssize(stream.pieces) - stream.gap_count},
          {"gaps", std::move(gaps)},
          {"gap_count", stream.gap_count}};
}

}  // namespace

net::ServerReply get_coverage(const Call& call) {
  const auto chain = call.chain();
  const auto name = call.parameters.text("stream");
  const auto task = call.parameters.choice("task", store::task_names());
  const int64_t segments = call.parameters.number("segments", 1, 1000).value_or(200);
  const auto limit = static_cast<size_t>(call.parameters.limit());
  const int64_t gap_offset = call.parameters.number("gap_offset", 0, max_block).value_or(0);
  const query::CoverageCache::Streams all = call.coverage.get(call.db);
  json::array streams;
  for (const query::StreamCoverage& one : *all) {
    if (chain.value_or(one.chain_id) == one.chain_id && name.value_or(one.name) == one.name &&
        task.value_or(one.task) == one.task)
      streams.push_back(coverage_map(one, segments, limit, gap_offset));
  }
  if (name && streams.empty())
    throw Problem(not_found, "no stream '{}' wants such blocks", printable(*name, 80));
  return json_reply({{"streams", std::move(streams)}});
}

}  // namespace ethidx::api
