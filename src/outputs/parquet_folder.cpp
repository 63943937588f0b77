#include "ethidx/outputs/parquet_folder.hpp"

#include "ethidx/base/keccak.hpp"
#include "manifest.hpp"
#include "table_columns.hpp"

namespace ethidx::outputs {
namespace {

// About 200 MB of events. A repair rewrites a whole file.
constexpr int64_t rows_per_file = 2'000'000;

std::string digest_of(std::string_view text) {
  return to_hex(keccak256(text)).substr(2, 16);
}

// A new stream adds rows to blocks with no record in `changes`, so it has to show in `source`.
BlocksState state_of(pg::Connection& db, const ParquetSource& source, BlockRange blocks) {
  const pg::Result found = db.query(R"(
      WITH parts AS (
        SELECT stream_id, verification, confirmed OR verification = 'receipts' AS is_sure,
               int8range(from_block, to_block, '[]') * int8range($3, $4, '[]') AS blocks
        FROM coverage WHERE chain_id = $1 AND task = $2 AND int8range(from_block, to_block, '[]') && int8range($3, $4, '[]'))
      SELECT coalesce(min(verification), 'checked'), coalesce(bool_and(is_sure), false),
             (SELECT coalesce(max(id), 0) FROM changes
              WHERE chain_id = $1 AND from_block <= $4 AND to_block >= $3 AND kind <> 'settled'
                AND coalesce(task, CASE kind WHEN 'redecode' THEN 'events' ELSE $2 END) = $2),
             concat('changes'::regclass::oid, ARRAY(SELECT (stream_id, range_agg(blocks))::text FROM parts
                                                    GROUP BY stream_id ORDER BY stream_id))
      FROM parts)",
                                    source.chain_id, to_string(source.table->task), blocks.from, blocks.to);
  const pg::Row& row = found.front();
  return {row.text(0), row.boolean(1), row.integer(2), digest_of(row.view(3))};
}

class FolderWriter {
 public:
  FolderWriter(pg::Connection& db, const std::filesystem::path& folder, const ParquetSource& source)
      : db_(db),
        source_(source),
        columns_(db, *source.table),
        folder_(folder),
        manifest_(folder_, digest_of(source.selection)),
        outcome_{folder} {}

  ParquetOutcome run() {
    RangeSet unwritten = source_.blocks;
    for (const auto& [first, file] : std::map(manifest_.files)) {
      unwritten.remove(file.blocks);
      review(file);
    }
    for (BlockRange rest : unwritten.ranges()) {
      while (!rest.empty()) {
        const BlockRange blocks = first_file_of(rest);
        write_file(blocks);
        rest.from = blocks.to + 1;
      }
    }
    manifest_.save();
    return outcome_;
  }

 private:
  void review(const ListedFile& file) {
    const BlocksState now = state_of(db_, source_, file.blocks);
    if (now.last_change == file.state.last_change && now.source == file.state.source) {
      // Its rows may have been confirmed since.
      manifest_.files.at(file.blocks.from).state = now;
      ++outcome_.kept_files;
    } else if (source_.blocks.within({file.blocks}).block_count() == file.blocks.size() &&
               (now.source == file.state.source || count_rows(file.blocks) >= file.rows)) {
      write_file(file.blocks);
    } else {
      outcome_.outdated.add(file.blocks);
    }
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
    manifest_.add(file, {blocks, writer.rows(), file.size(), state_of(db_, source_, blocks)});
    ++outcome_.written_files;
    outcome_.written_rows += writer.rows();
  }

  pg::Connection& db_;
  const ParquetSource& source_;
  TableColumns columns_;
  LockedFolder folder_;
  Manifest manifest_;
  ParquetOutcome outcome_;
};

}  // namespace

ParquetOutcome write_parquet_folder(pg::Connection& db, const std::filesystem::path& root,
                                    const ParquetSource& source) {
  return FolderWriter(db, root / to_string(source.table->task) / fmt::format("chain_id={}", source.chain_id),
                      source)
      .run();
}

}  // namespace ethidx::outputs
