#pragma once

#include "ethidx/model/stream.hpp"
#include "ethidx/model/task.hpp"
#include "ethidx/model/verification.hpp"
#include "ethidx/pg/connection.hpp"

namespace ethidx::store {

/// Records it in place of what the stream's older dead tasks say of those blocks.
void record_dead_task(pg::Connection& db, StreamId stream_id, const DeadTask& dead, Verification least);

/// Takes the blocks that have been stored since out of the chain's dead tasks.
void forget_mended_tasks(pg::Connection& db, ChainId chain_id);

void forget_dead_tasks(pg::Connection& db, ChainId chain_id, BlockRange blocks,
                       std::optional<StreamId> stream_id = std::nullopt);

struct DeadRange {
  StreamId stream_id = 0;
  BlockRange blocks;
  Verification least = Verification::checked;
  TaskCode task = TaskCode::events;
};

std::vector<DeadRange> dead_ranges(pg::Connection& db, ChainId chain_id);

/// The requeued blocks of the stream among `blocks`, which from now on are the caller's to try again.
RangeSet take_requeued(pg::Connection& db, StreamId stream_id, TaskCode task, BlockRange blocks);
bool any_is_requeued(pg::Connection& db, ChainId chain_id);

}  // namespace ethidx::store
