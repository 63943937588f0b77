#pragma once

#include "ethidx/store/coverage/coverage.hpp"
#include "ethidx/store/dataset.hpp"

namespace ethidx::store {

struct WriteResult {
  enum class Outcome {
    stored,    ///< The blocks are covered, by this write or an earlier one, or else are suspect.
    forked,    ///< They are on another fork than stored blocks.
    outdated,  ///< What the fetch relied on has been withdrawn since.
    rejected,  ///< The database would not take the rows.
  };
  Outcome outcome = Outcome::stored;
  int64_t rows = 0;
  std::string reason;
  RangeSet in_doubt;  ///< With `stored`: the blocks that were left out, and are suspect.
};

/// All that a stream has in a range of blocks, verified and decoded.
struct Chunk {
  std::shared_ptr<const Stream> stream;
  TaskCode task = TaskCode::events;
  BlockRange blocks;
  Provenance provenance;
  std::vector<BlockRef> unfinalized;
  std::shared_ptr<const EncodedRows> rows;
  int64_t factory_revision = 0;  ///< Of the children that it was fetched for.
  /// Streams whose logs it leaves out, since they have these blocks at its level already.
  std::vector<StreamId> reused_streams;
  /// It is dropped if its endpoint has told more, so that a liar's work cannot land after its coverage was
  /// withdrawn.
  int64_t known_lies = 0;
  RangeSet disputed;  ///< Two endpoints differ on these blocks, so they become suspect and are not stored.
  std::function<void(const WriteResult&)> on_done;
  std::shared_ptr<const Fetched> answer;  ///< Only for an audit.

  [[nodiscard]] const Dataset& dataset() const { return dataset_of(stream->chain_id, task); }
};

/// The chunk's rows, in the form that its dataset gave them.
template <class Rows>
const Rows& rows_of(const Chunk& chunk) {
  return dynamic_cast<const Rows&>(*chunk.rows);
}

/// Does a writer's work on some chunks, and gives a result for each.
using ChunkHandler = std::function<std::vector<WriteResult>(pg::Session&, std::span<const Chunk>)>;

/// Makes the partitions that the chunks have rows for, and returns them.
std::vector<Partition> ensure_partitions(pg::Session& session, const Chain& chain,
                                         std::span<const Chunk> chunks);

/// Stores rows and coverage in one transaction. A stronger result replaces a weaker one, never the reverse.
/// Where it differs from one that is as strong, the blocks become suspect and the stored rows stay.
std::vector<WriteResult> store_chunks(pg::Session& session, const Chain& chain,
                                      std::span<const Chunk> chunks);

/// Of their encoded rows.
size_t byte_count(std::span<const Chunk> chunks);

}  // namespace ethidx::store
