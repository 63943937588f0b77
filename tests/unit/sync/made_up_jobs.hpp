#pragma once

#include "ethidx/datasets/registry.hpp"
#include "ethidx/sync/job.hpp"

namespace ethidx::sync {

inline Filter contract(uint8_t number) {
  return {.addresses = {Address{number}}};
}

inline std::shared_ptr<Job> made_up_job(StreamId id, const Filter& filter, BlockRange blocks,
                                        TaskCode task = TaskCode::events) {
  datasets::register_all();
  const Stream stream{id, 1, std::to_string(id), filter};
  return std::make_shared<Job>(stream, task, RangeSet{blocks}, level_bounds(stream, task, std::nullopt));
}

}  // namespace ethidx::sync
