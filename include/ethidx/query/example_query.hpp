#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::query {

/// A query that shows the stream's newest rows in `blocks`: on a typed view, if one has any of them.
std::string example_query(pg::Session& session, const Stream& stream, TaskCode task, BlockRange blocks);

/// False only if it is sure that the stream has never had an event.
bool may_have_had_events(pg::Session& session, const Stream& stream);

}  // namespace ethidx::query
