#include "ethidx/outputs/archive.hpp"

#include "ethidx/base/text.hpp"
#include "ethidx/outputs/parquet_folder.hpp"
#include "ethidx/query/export_rows.hpp"
#include "ethidx/store/catalog/streams.hpp"
#include "ethidx/store/coverage/removal.hpp"

namespace ethidx::outputs {
namespace {

constexpr int64_t files_per_round = 4;
// A smaller file is written again with the next blocks, or a follower would make thousands a day.
constexpr int64_t rows_of_a_full_file = 500'000;

/// The blocks that some stream has, that no stream lacks, and that are final.
RangeSet whole_blocks(pg::Connection& db, ChainId chain_id, TaskCode task) {
  RangeSet blocks;
  for (const store::CoveredRange& range : store::coverage_within(
           db, chain_id, task, {0, std::max<BlockNumber>(0, store::final_block(db, chain_id))}))
    blocks.add(range.blocks);
  blocks.remove(store::ranges_in(db.query(
      "SELECT from_block, to_block FROM gaps WHERE chain_id = $1 AND task = $2", chain_id, to_string(task))));
  return blocks;
}

/// The blocks that the archive has had, and whose files are gone, as when its disk is no longer mounted.
RangeSet lost_blocks(pg::Connection& db, ChainId chain_id, const store::Table& table) {
  RangeSet blocks;
  const pg::Result parts = db.query(R"(
      SELECT lower(part), upper(part) - 1, folder FROM archives JOIN archived_ranges USING (chain_id), unnest(blocks) AS part
      WHERE chain_id = $1 AND task = $2)",
                                    chain_id, to_string(table.task));
  if (parts.empty()) return blocks;
  blocks = store::ranges_in(parts);
  blocks.remove(blocks_with_files(parts.front().text(2), chain_id, table));
  return blocks;
}

class TaskArchiver {
 public:
  TaskArchiver(pg::Session& session, ChainId chain_id, const store::Dataset& dataset)
      : session_(session), chain_id_(chain_id), dataset_(dataset), task_(to_string(dataset.table.task)) {}

  void run(const std::filesystem::path& folder, ArchiveOutcome& outcome) {
    pg::Result archived(nullptr);
    RangeSet outdated;
    pg::Session(session_.database(), session_.stop_token(), pg::Use::bulk).run([&](pg::Connection& db) {
      require_files_of_removed(db, folder);
      if (db.query("SELECT FROM coverage WHERE chain_id = $1 AND task = $2 LIMIT 1", chain_id_, task_)
              .empty())
        return;
      query::begin_export(db, dataset_.table.task);
      RangeSet current{all_blocks};
      for (const ParquetOutcome& written : write_parquet_folders(db, folder, source(db))) {
        current = current.within(written.current);
        outdated.add(written.outdated);
        outcome.written_rows += written.written_rows;
        outcome.has_more |= written.has_more;
      }
      archived =
          db.query(R"(SELECT stream_id, range_agg(int8range(from_block, to_block, '[]')) * $3::int8multirange,
                                    (SELECT coalesce(max(id), 0) FROM changes WHERE chain_id = $1)
                             FROM coverage WHERE chain_id = $1 AND task = $2 GROUP BY 1)",
                   chain_id_, task_, store::multirange(current));
      db.script("COMMIT");
    });
    record(folder, archived);
    if (outdated.empty()) return;
    outcome.error = fmt::format(
        "the {0} of {1}s {2} have changed, and the database lacks rows that their files have; index those "
        "{1}s again with every stream, without --keep, or delete the files if their chain was reset",
        task_, unit_of(chain_id_), to_string(outdated, 3));
  }

 private:
  /// Any other file can be written again.
  void require_files_of_removed(pg::Connection& db, const std::filesystem::path& folder) const {
    RangeSet lost = lost_blocks(db, chain_id_, dataset_.table);
    if (!lost.empty()) lost = lost.within(store::blocks_with_removals(db, chain_id_, dataset_.table.task));
    if (lost.empty()) return;
    throw Error(
        "the {0} of {1}s {2} were removed from the database, and their files are gone from {3}; put them "
        "back, index those {1}s again without --keep, or run `ethidx drop --archive {3}` to go on without",
        task_, unit_of(chain_id_), to_string(lost, 3), folder.string());
  }

  ParquetSource source(pg::Connection& db) {
    const store::Selection all{chain_id_, dataset_.table.task};
    return {
        .chain_id = chain_id_,
        .table = &dataset_.table,
        .condition = dataset_.selected_rows(db, all, all_blocks),
        .selection = selection_name(all),
        .has_all_rows = true,
        .blocks = whole_blocks(db, chain_id_, all.task),
        .most_files = files_per_round,
        .grows_files_under = rows_of_a_full_file,
        .before_growing = [this](BlockRange blocks) { forget(blocks); },
        .awaited =
            store::wanted_blocks(db, chain_id_, all.task).within({{0, store::final_block(db, chain_id_)}})};
  }

  /// If the process is killed while a file is replaced, the next one writes it again from the database.
  void forget(BlockRange blocks) {
    session_.run([&](pg::Connection& db) {
      db.query(
          "UPDATE archived_ranges SET blocks = blocks - $3::int8multirange WHERE chain_id = $1 AND task = $2",
          chain_id_, task_, store::multirange({blocks}));
    });
  }

  // Another process may have named another folder meanwhile, or dropped a stream. Removed blocks stay on
  // record, so that the loss of their files is noticed.
  void record(const std::filesystem::path& folder, const pg::Result& archived) {
    for (const pg::Row& row : archived) {
      session_.run([&](pg::Connection& db) {
        db.query(
            R"(INSERT INTO archived_ranges AS old SELECT $1, id, $4, $5, $6 FROM archives JOIN streams USING (chain_id)
                    WHERE chain_id = $1 AND folder = $2 AND id = $3
                    ON CONFLICT (stream_id, task) DO UPDATE
                    SET blocks = excluded.blocks + old.blocks * removed_blocks(old.stream_id, old.task), last_change = $6)",
            chain_id_, folder.string(), row.view(0), task_, row.view(1), row.view(2));
      });
    }
  }

  pg::Session& session_;
  ChainId chain_id_;
  const store::Dataset& dataset_;
  std::string task_;
};

}  // namespace

void register_archive(pg::Connection& db, ChainId chain_id, const std::filesystem::path& folder) {
  db.query("DELETE FROM archives WHERE chain_id = $1 AND folder <> $2", chain_id, folder.string());
  db.query("INSERT INTO archives VALUES ($1, $2) ON CONFLICT DO NOTHING", chain_id, folder.string());
}

int64_t forget_archive(pg::Connection& db, const std::filesystem::path& folder) {
  return db.query("DELETE FROM archives WHERE folder = $1", folder.string()).affected();
}

RangeSet lost_from_archive(pg::Connection& db, ChainId chain_id) {
  RangeSet blocks;
  for (const auto& dataset : store::datasets_of(family_of(chain_id)))
    blocks.add(lost_blocks(db, chain_id, dataset->table));
  return blocks;
}

ArchiveOutcome update_archive(pg::Session& session, ChainId chain_id, const std::filesystem::path& folder) {
  ArchiveOutcome outcome;
  bool has_failed = false;
  try {
    for (const auto& dataset : store::datasets_of(family_of(chain_id)))
      TaskArchiver(session, chain_id, *dataset).run(folder, outcome);
  } catch (const std::runtime_error& failure) {
    outcome = {.error = printable(failure.what(), 1000)};
    has_failed = true;
  }
  session.run([&](pg::Connection& db) {
    // No stored row may leave on the word of a folder that cannot be read.
    if (has_failed)
      db.query(
          "UPDATE archived_ranges SET blocks = blocks * removed_blocks(stream_id, task) WHERE chain_id = $1",
          chain_id);
    db.query("UPDATE archives SET error = $2, checked_at = now() WHERE chain_id = $1", chain_id,
             outcome.error);
  });
  return outcome;
}

}  // namespace ethidx::outputs
