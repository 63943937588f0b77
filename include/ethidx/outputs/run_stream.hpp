#pragma once

#include <memory>

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"

namespace ethidx::outputs {

/// Blocks that the run is fetching for one stream and task.
struct RunStream {
  std::shared_ptr<const Stream> stream;
  TaskCode task = TaskCode::events;
  RangeSet blocks;
  bool is_cross_checked = false;

  bool operator==(const RunStream& other) const {
    return stream->id == other.stream->id && task == other.task && blocks == other.blocks &&
           is_cross_checked == other.is_cross_checked;
  }
};

}  // namespace ethidx::outputs
