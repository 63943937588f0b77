#include "ethidx/outputs/parquet_folder.hpp"

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/keccak.hpp"
#include "ethidx/store/coverage/removal.hpp"
#include "manifest.hpp"
#include "table_columns.hpp"

namespace ethidx::outputs {
namespace {

// About 200 MB of events. A repair rewrites a whole file.
constexpr int64_t rows_per_file = 2'000'000;

std::filesystem::path folder_of(const std::filesystem::path& root, std::string_view name, ChainId chain_id) {
  return root / name / fmt::format("chain_id={}", chain_id);
}

std::string digest_of(std::string_view text) {
  return to_hex(keccak256(text)).substr(2, 16);
}

// The time of its first migration tells one database from another, and the oid tells it from a restored copy.
BlocksState state_of(pg::Connection& db, const ParquetSource& source, BlockRange blocks) {
  BlocksState state{"", true};
  for (const pg::Row& row :
       db.query(R"(
      SELECT concat_ws('.', (SELECT extract(epoch FROM min(installed_on)) FROM flyway_schema_history),
                       'changes'::regclass::oid, stream_id),
             lower(part), upper(part) - 1, verification, is_sure
      FROM (SELECT stream_id, verification, confirmed OR verification = 'receipts' AS is_sure,
                   range_agg(int8range(from_block, to_block, '[]') * int8range($3, $4, '[]')) AS blocks
            FROM coverage WHERE chain_id = $1 AND task = $2 AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]')
            GROUP BY 1, 2, 3) AS alike, unnest(blocks) AS part
      ORDER BY verification DESC)",
                source.chain_id, to_string(source.table->task), blocks.from, blocks.to)) {
    state.streams[row.text(0)].add(BlockRange{row.integer(1), row.integer(2)});
    state.verification = row.text(3);
    state.is_confirmed &= row.boolean(4);
  }
  return state;
}

/// The ids of the newest rows of `changes` that have rewritten any of some blocks.
struct LastChanges {
  int64_t of_any_kind = 0;
  int64_t of_raw_columns = 0;
};

LastChanges last_changes(pg::Connection& db, const ParquetSource& source, BlockRange blocks) {
  const pg::Result found = db.query(R"(
      SELECT coalesce(max(id), 0), coalesce(max(id) FILTER (WHERE kind <> 'redecode'), 0) FROM changes
      WHERE chain_id = $1 AND from_block <= $4 AND to_block >= $3 AND kind <> 'settled'
        AND coalesce(task, CASE kind WHEN 'redecode' THEN 'events' ELSE $2 END) = $2)",
                                    source.chain_id, to_string(source.table->task), blocks.from, blocks.to);
  return {found.front().integer(0), found.front().integer(1)};
}

bool has_all_streams_of(const BlocksState& state, const BlocksState& other) {
  return std::ranges::all_of(other.streams, [&](const auto& entry) {
    const auto own = state.streams.find(entry.first);
    return own != state.streams.end() && own->second.within(entry.second) == entry.second;
  });
}

class FolderWriter {
 public:
  FolderWriter(pg::Connection& db, const std::filesystem::path& folder, const ParquetSource& source)
      : db_(db),
        source_(source),
        columns_(db, *source.table),
        folder_(folder),
        manifest_(folder_, digest_of(source.selection)),
        removed_(store::blocks_with_removals(db, source.chain_id, source.table->task)),
        outcome_{folder, source.table->row_noun} {}

  ParquetOutcome run() {
    const RangeSet stored = store::stored_blocks(db_, source_.chain_id);
    RangeSet unwritten = source_.blocks;
    for (const auto& [first, file] : std::map(manifest_.files)) {
      unwritten.remove(file.blocks);
      const bool is_only_here =
          !stored.overlaps(file.blocks) && removed_.overlaps(file.blocks) && !file.is_damaged;
      is_only_here ? keep(file) : review(file);
    }
    for (BlockRange rest : unwritten.ranges()) {
      while (!rest.empty() && !(outcome_.has_more = outcome_.written_files >= source_.most_files)) {
        const BlockRange blocks = first_file_of(with_small_neighbour(rest));
        write_file(blocks);
        rest.from = blocks.to + 1;
      }
    }
    manifest_.save();
    return outcome_;
  }

 private:
  void keep(const ListedFile& file) {
    ++outcome_.kept_files;
    outcome_.current.add(file.blocks);
  }

  [[nodiscard]] bool has_whole(BlockRange blocks) const {
    return source_.blocks.first_within(blocks) == blocks && !removed_.overlaps(blocks);
  }

  void review(const ListedFile& file) {
    BlocksState now = state_of(db_, source_, file.blocks);
    // A better decoding is no reason to fetch again what has been removed: the file has the raw logs.
    const LastChanges changes = last_changes(db_, source_, file.blocks);
    const int64_t last_change = removed_.overlaps(file.blocks) ? changes.of_raw_columns : changes.of_any_kind;
    const bool has_same_streams = has_all_streams_of(now, file.state);
    if (!file.is_damaged && last_change <= file.state.last_change && has_all_streams_of(file.state, now)) {
      // Its rows may have been confirmed since.
      now.last_change = file.state.last_change;
      if (has_same_streams) manifest_.files.at(file.blocks.from).state = now;
      keep(file);
    } else if (has_whole(file.blocks) && (has_same_streams || count_rows(file.blocks) >= file.rows)) {
      write_file(file.blocks);
    } else if (removed_.overlaps(file.blocks) || has_whole(file.blocks) ||
               source_.awaited.first_within(file.blocks) != file.blocks) {
      outcome_.outdated.add(file.blocks);
    }
  }

  BlockRange with_small_neighbour(BlockRange blocks) {
    const auto next = manifest_.files.lower_bound(blocks.from);
    if (next == manifest_.files.begin()) return blocks;
    const ListedFile& before = std::prev(next)->second;
    if (before.blocks.to + 1 != blocks.from || before.rows >= source_.grows_files_under ||
        !has_whole(before.blocks) || !outcome_.current.contains(before.blocks.from) ||
        !has_all_streams_of(state_of(db_, source_, before.blocks), before.state))
      return blocks;
    source_.before_growing(before.blocks);
    return {before.blocks.from, blocks.to};
  }

  [[nodiscard]] std::string rows_in(BlockRange blocks) const {
    return fmt::format("FROM {} WHERE ({}) AND {} BETWEEN {} AND {}", source_.table->name, source_.condition,
                       source_.table->height_column, blocks.from, blocks.to);
  }

  /// Other streams, or another database, may have only some of the rows that a file has.
  int64_t count_rows(BlockRange blocks) {
    return db_.query("SELECT count(*) " + rows_in(blocks)).front().integer(0);
  }

  /// A file ends with a whole block.
  BlockRange first_file_of(BlockRange blocks) {
    const pg::Result last =
        db_.query(fmt::format("SELECT {} {} ORDER BY 1 OFFSET {} LIMIT 1", source_.table->height_column,
                              rows_in(blocks), rows_per_file));
    return last.empty() ? blocks : BlockRange{blocks.from, last.front().integer(0)};
  }

  void write_file(BlockRange blocks) {
    NewFile file(folder_, "rows");
    ParquetWriter writer(file, columns_.columns());
    db_.stream(columns_.query(rows_in(blocks)), [&](const pg::Row& row) { columns_.write(row, writer); });
    writer.finish();
    BlocksState state = state_of(db_, source_, blocks);
    state.last_change = last_changes(db_, source_, blocks).of_any_kind;
    manifest_.add(file, {blocks, writer.rows(), file.size(), state});
    Heartbeat::beat();
    outcome_.current.add(blocks);
    ++outcome_.written_files;
    outcome_.written_rows += writer.rows();
  }

  pg::Connection& db_;
  const ParquetSource& source_;
  TableColumns columns_;
  LockedFolder folder_;
  Manifest manifest_;
  RangeSet removed_;
  ParquetOutcome outcome_;
};

}  // namespace

std::string selection_name(const store::Selection& selection, std::string_view details) {
  return fmt::format("{} {} {}", default_stream_name(selection.filter), selection.factory_id.value_or(0),
                     details);
}

RangeSet blocks_with_files(const std::filesystem::path& root, ChainId chain_id, const store::Table& table) {
  RangeSet blocks = blocks_named_in(folder_of(root, to_string(table.task), chain_id));
  for (const store::Table& other : table.companions)
    blocks = blocks.within(blocks_named_in(folder_of(root, other.name, chain_id)));
  return blocks;
}

std::vector<ParquetOutcome> write_parquet_folders(pg::Connection& db, const std::filesystem::path& root,
                                                  const ParquetSource& source) {
  std::vector outcomes{
      FolderWriter(db, folder_of(root, to_string(source.table->task), source.chain_id), source).run()};
  if (!source.has_all_rows) return outcomes;
  for (const store::Table& table : source.table->companions) {
    ParquetSource other = source;
    other.table = &table;
    outcomes.push_back(FolderWriter(db, folder_of(root, table.name, source.chain_id), other).run());
  }
  return outcomes;
}

}  // namespace ethidx::outputs
