#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/outputs/parquet_folder.hpp"
#include "ethidx/query/export_format.hpp"
#include "ethidx/query/export_rows.hpp"
#include "ethidx/store/coverage/coverage.hpp"
#include "export_plan.hpp"
#include "storage.hpp"
#include "terminal/standard_output.hpp"

namespace ethidx::cli {
namespace {

using query::ExportFormat;

constexpr size_t buffer_bytes = 64 << 10;

/// Nothing for Parquet.
std::optional<ExportFormat::Style> style_in(const Settings& settings) {
  const Value format = settings.get("format");
  if (format.text != "csv" && format.text != "jsonl" && format.text != "parquet")
    throw format.wrong("'{}' is no format; give csv, jsonl or parquet", printable(format.text));
  const std::optional<Value> out = settings.find("out");
  if (format.text == "parquet") {
    if (!out || out->text.empty())
      throw format.wrong("Parquet is written as files; name their folder with --out");
    if (out->text == "-" || out->text.find("://") != std::string::npos)
      throw out->wrong("give a local folder, and copy it elsewhere afterwards");
    return std::nullopt;
  }
  if (out) throw out->wrong("it is for --format parquet; {} goes to standard output", format.text);
  return format.text == "csv" ? ExportFormat::Style::csv : ExportFormat::Style::jsonl;
}

/// Returns false if there are any.
bool report_removed(ChainId chain_id, const RangeSet& blocks) {
  if (blocks.empty()) return true;
  log::error(
      "the export is missing {0}s {1}, which were removed; index them again, or give --from a later {0}",
      unit_of(chain_id), to_string(blocks, 3));
  return false;
}

/// Returns false if a file is out of date, or the folder lacks blocks that were removed.
bool write_parquet(pg::Connection& db, const ExportPlan& plan, const std::filesystem::path& root) {
  bool is_whole = true;
  for (const auto& [chain_id, rows] : plan.rows) {
    RangeSet whole = rows.stored;
    whole.remove(rows.missing);
    const RangeSet blocks = whole.within({{0, store::final_block(db, chain_id)}});
    RangeSet outdated;
    RangeSet lost = plan.removed.at(chain_id);
    for (const outputs::ParquetOutcome& outcome : outputs::write_parquet_folders(
             db, root,
             {chain_id, plan.table, rows.condition, join({rows.filters.begin(), rows.filters.end()}, "\n"),
              rows.are_all, blocks})) {
      fmt::print("Wrote {} in {} to {}, and kept {}.\n", counted(outcome.written_rows, outcome.row_noun),
                 counted(outcome.written_files, "file"), outcome.folder.string(),
                 counted(outcome.kept_files, "unchanged file"));
      outdated.add(outcome.outdated);
      lost.remove(outcome.current);
    }
    whole.remove(blocks);
    if (!whole.empty())
      log::info("{}s {} were not final at the last run, and are left for a later export", unit_of(chain_id),
                to_string(whole, 3));
    is_whole &= report_removed(chain_id, lost) && outdated.empty();
    if (outdated.empty()) continue;
    log::error(
        "the files of {}s {} may be out of date, and are kept, since this export does not have all their "
        "rows; index those again, or delete the files to have what is stored now",
        unit_of(chain_id), to_string(outdated, 3));
  }
  return is_whole;
}

void write_rows(pg::Connection& db, const ExportPlan& plan, const ExportFormat& format,
                StandardOutput& output) {
  std::string lines = format.header();
  for (const auto& [chain_id, rows] : plan.rows) {
    db.stream(format.query(rows.condition), [&](const pg::Row& row) {
      format.append_line(lines, row);
      if (lines.size() < buffer_bytes) return;
      output.write(lines);
      lines.clear();
    });
  }
  output.write(lines);
}

}  // namespace

int export_command(const Invocation& invocation, const std::stop_token& stop) {
  const std::optional<ExportFormat::Style> style = style_in(invocation.settings);
  const TaskCode task = exported_task(invocation);
  if (invocation.line.flags.contains("projection")) {
    log::warning(
        "export writes {}, and ignores --projection; for its state, run ethidx sql \"copy TABLE to stdout "
        "csv header\"",
        to_string(task));
  }
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  StandardOutput output(stop);
  int status = exit_done;
  try {
    pg::Session(storage.database(), style ? output.token() : stop).run([&](pg::Connection& db) {
      try {
        query::begin_export(db, task);
        const ExportPlan plan = plan_export(db, invocation, task);
        for (const std::string& gap : plan.gaps) log::error("{}", gap);
        if (!plan.gaps.empty()) status = exit_incomplete;
        for (const auto& [chain_id, blocks] : plan.removed) {
          if (style && !report_removed(chain_id, blocks)) status = exit_incomplete;
        }
        if (style) return write_rows(db, plan, ExportFormat(db, *plan.table, *style), output);
        if (!write_parquet(db, plan, invocation.settings.find("out").value().path()))
          status = exit_incomplete;
      } catch (const pg::DatabaseError& error) {
        // The session would retry a DatabaseError, and so write rows twice.
        throw Error("PostgreSQL failed during the export, so it is incomplete: {}", error.what());
      }
    });
  } catch (const Cancelled&) {
    // A reader that closes the pipe early, as `head` does, is not an error.
    if (stop.stop_requested()) throw;
  }
  return status;
}

}  // namespace ethidx::cli
