#pragma once

#include "ethidx/model/transport.hpp"
#include "ethidx/pipeline/chain_view.hpp"
#include "ethidx/pipeline/ledger.hpp"

namespace ethidx::pipeline {

/// A stream, with the blocks that this run is to have of it.
struct Job {
  std::shared_ptr<const Stream> stream;
  RangeSet blocks;
  LevelBounds levels;
};

/// With no level asked for: the strongest that the pool serves when unfiltered, and `checked` when filtered.
LevelBounds level_bounds(const Filter& filter, std::optional<Verification> asked);

struct RunOptions {
  std::optional<int> workers;
  Duration patience{};  ///< How long to go on while nothing makes progress.
  std::function<std::unique_ptr<Transport>(size_t capacity)> make_transport;
  std::function<void(const Progress&)> on_progress;
};

/// What the parts of a run share.
struct Run {
  const store::Database& database;
  EndpointService& endpoints;
  Decoder& decoder;
  Ledger& ledger;
  StopGroup& group;
  Tip tip;
  RunOptions options;
};

/// Fetches, verifies and decodes the blocks that the ledger has remaining for the jobs, and hands them to
/// `handler`. What cannot be had ends among the ledger's dead tasks.
void run_tasks(Run& run, const std::vector<Job>& jobs, const store::ChunkHandler& handler);

}  // namespace ethidx::pipeline
