#pragma once

#include <map>

#include "ethidx/model/chain_source.hpp"
#include "ethidx/model/decoding.hpp"
#include "ethidx/store/catalog/selection.hpp"
#include "ethidx/store/write/partitions.hpp"

namespace ethidx::store {

struct Chunk;

/// What generic code needs to know of a dataset: its table, and what it asks of an endpoint.
struct Table {
  struct Index {
    std::string suffix;      ///< What follows the partition's name.
    std::string definition;  ///< What follows the table in CREATE INDEX.
  };

  TaskCode task;
  std::string name;
  std::string row_noun;  ///< For messages, as in "3 events".
  std::string height_column = "block_number";
  std::string order;             ///< The columns that put a chain's rows in chain order.
  std::string example_columns;   ///< For the query that a run suggests.
  std::string analyzed_columns;  ///< Those that queries filter by, besides the chain, the block and the time.
  std::vector<Index>
      indexes;  ///< Built on each partition once it is loaded. Those that take longest come first.
  /// Whether it is split by chain and block. Such a table has a column `block_hash`.
  bool is_partitioned = true;
  /// What a row takes on disk beyond its raw columns, as a rule: its header, indexes and decoded columns.
  int64_t disk_overhead = 200;
  bool has_microseconds = false;  ///< In its times.
  bool has_parameters = false;    ///< It has the decoded columns of `events`.
  /// If not, every stream would have the same rows, so only the stream `all` stores them.
  bool takes_filter = true;
  /// Its rows are calls. A filter selects them by their accounts, or else by the logs of their transactions.
  /// It has the columns `to_address`, `input`, `method`, `arguments` and `stream_ids`.
  bool has_calls = false;
  bool reads_traces = false;    ///< It needs an endpoint that traces, and has no level but `checked`.
  bool shares_fetches = false;  ///< One answer can be divided among streams, by their filters.
  bool reads_logs = true;       ///< It needs an endpoint that searches for logs.
  Verification strongest_by_default = Verification::receipts;  ///< For a stream with no filter.
  std::vector<Table> companions;                               ///< Other tables that the task fills.

  [[nodiscard]] bool is_selected_by_accounts(const Filter& filter) const {
    return has_calls && !filter.accounts.empty();
  }
};

struct TableColumn {
  std::string name;
  std::string type;  ///< As `pg_type` has it, such as `int8`.
};

/// All but its ids, which mean nothing outside the database.
std::vector<TableColumn> exported_columns(pg::Connection& db, const Table& table);

/// How many rows have each event name. The empty name counts those whose signature is unknown.
using EventCounts = std::map<std::string, int64_t, std::less<>>;

/// Decodes with the ABIs and signatures of one moment.
struct RowDecoder {
  int64_t abi_revision = 0;
  std::function<void(const Log&, DecodedLog&)> decode = [](const Log& /*log*/, DecodedLog& /*decoded*/) {};
  std::function<DecodedCall(const CallData&)> decode_call = [](const CallData& /*call*/) {
    return DecodedCall();
  };
};

/// Rows that are ready to be written. Only the dataset that made them knows their form.
class EncodedRows {
 public:
  virtual ~EncodedRows() = default;

  [[nodiscard]] virtual size_t byte_count() const = 0;
  /// The blocks that have rows, ascending. A table with no partitions need not tell.
  [[nodiscard]] virtual std::vector<BlockNumber> blocks() const { return {}; }

  EventCounts event_counts;
};

/// What a write has done to blocks that readers may have seen before.
struct Rewrite {
  /// A key of `repaired`, where the dataset does not work out which streams a row belongs to.
  static constexpr StreamId every_stream = -1;

  std::map<StreamId, BlockRange> repaired;  ///< By each stream whose rows are now other ones.
  BlockRange redecoded;                     ///< Has the same rows, decoded in another way.
  RangeSet contradicted;                    ///< Had other rows, from an answer that was no weaker.
};

/// One chunk's part in a write.
struct Replacement {
  /// The blocks of `fresh` for which the stream has had rows before, which readers may have seen.
  [[nodiscard]] RangeSet once_stored(pg::Connection& db) const;

  const Chunk* chunk = nullptr;
  RangeSet fresh;    ///< The blocks whose rows are to be the chunk's.
  RangeSet suspect;  ///< The blocks that any stream has in doubt.
  // The dataset sets these two.
  int64_t rows = 0;
  Rewrite rewrite;
};

/// One table that a run can fill. Scheduling, coverage, reorgs, cross-checks, indexes and export are the same
/// for all, and reach the table only through this. Any thread may use it.
class Dataset {
 public:
  explicit Dataset(Table described) : table(std::move(described)) {}
  virtual ~Dataset() = default;

  [[nodiscard]] virtual std::unique_ptr<EncodedRows> encode(ChainId chain_id, Fetched fetched,
                                                            const RowDecoder& decoder) const = 0;

  /// Puts the chunks' rows in the place of their streams' stored ones. No two chunks have a row in common.
  /// Their blocks are locked, and `partitions` are those that they have rows for.
  virtual void replace(pg::Connection& db, const Chain& chain, std::span<Replacement> parts,
                       std::span<const Partition> partitions) const = 0;
  /// Called under the bookkeeping lock, once `blocks` of the chunk are covered.
  virtual void note_covered(pg::Connection& /*db*/, const Chunk& /*chunk*/, BlockRange /*blocks*/) const {}
  /// Called when PostgreSQL has refused a chunk. Returns whether it removed rows that may have been in the
  /// way.
  virtual bool clear_obstacles(pg::Connection& /*db*/, ChainId /*chain_id*/, BlockRange /*blocks*/) const {
    return false;
  }
  /// Removes the rows of every stream. With `may_truncate` it truncates the partitions that nobody is
  /// reading, which
  /// keeps readers out until the commit.
  virtual void remove(pg::Connection& db, const Chain& chain, BlockRange blocks, bool may_truncate) const;

  /// Another stream that has rows in some blocks.
  struct Sharer {
    StreamSelection stream;
    RangeSet held;  ///< By its own coverage.
    RangeSet
        inherited;  ///< It has had these from the stream that is removed, and is to have them as its own.
  };
  /// Removes the rows of one stream that are no other's.
  virtual void remove_stream(pg::Connection& db, const StreamSelection& stream, BlockRange blocks,
                             const std::vector<Sharer>& sharers) const;

  /// The stream's stored rows, in the form in which an endpoint gave them, to compare with another answer.
  [[nodiscard]] virtual Fetched stored_answer(pg::Connection& db, const Stream& stream,
                                              const RangeSet& blocks) const = 0;
  /// For each of the ranges, its first block in which the stream has a row.
  [[nodiscard]] RangeSet first_blocks_with_rows(pg::Connection& db, const Stream& stream,
                                                const std::vector<BlockRange>& ranges) const;

  /// SQL that is true for the selected rows, for an export. Values are written out, for the planner.
  [[nodiscard]] virtual std::string selected_rows(pg::Connection& db, const Selection& selection,
                                                  BlockRange blocks) const;

  const Table table;

 protected:
  /// SQL that is true where the row `e` belongs to the row `s` of `streams`.
  [[nodiscard]] virtual std::string belongs_to_stream() const { return "true"; }
  /// Reads `columns` of the stream's rows `e`, ordered by the first three. `ending` limits each range's rows.
  [[nodiscard]] pg::Result stream_rows(pg::Connection& db, const Stream& stream,
                                       const std::vector<BlockRange>& ranges, std::string_view columns,
                                       std::string_view ending = "OFFSET 0") const;
};

/// Call it before any thread is started.
void register_dataset(const ChainFamily& family, std::unique_ptr<const Dataset> dataset);

/// In the order of their registration.
const std::vector<std::unique_ptr<const Dataset>>& datasets_of(const ChainFamily& family);
/// Of every family, each once.
std::vector<std::string> task_names();
/// Null if the chain's family has no such dataset.
const Dataset* find_dataset(ChainId chain_id, TaskCode task);
/// Throws Error if it has none.
const Dataset& dataset_of(ChainId chain_id, TaskCode task);

}  // namespace ethidx::store
