#pragma once

#include <filesystem>

#include "ethidx/model/block_range.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::outputs {

/// From now on no row of the chain is removed before this folder has it. A chain has one archive.
void register_archive(pg::Connection& db, ChainId chain_id, const std::filesystem::path& folder);
/// Returns the number of chains that had it.
int64_t forget_archive(pg::Connection& db, const std::filesystem::path& folder);

/// The blocks that the chain's archive has had, and whose files are gone.
RangeSet lost_from_archive(pg::Connection& db, ChainId chain_id);

struct ArchiveOutcome {
  int64_t written_rows = 0;
  bool has_more = false;  ///< It stopped after a few files, so as not to hold a snapshot for long.
  std::optional<std::string> error;
};

/// Writes the final blocks without a gap that the folder lacks, of every table, and records what it has.
ArchiveOutcome update_archive(pg::Session& session, ChainId chain_id, const std::filesystem::path& folder);

}  // namespace ethidx::outputs
