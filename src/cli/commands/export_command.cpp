#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/query/export_format.hpp"
#include "ethidx/query/export_rows.hpp"
#include "export_plan.hpp"
#include "storage.hpp"
#include "terminal/standard_output.hpp"

namespace ethidx::cli {
namespace {

using query::ExportFormat;

constexpr size_t buffer_bytes = 64 << 10;

ExportFormat::Style style_in(const Settings& settings) {
  const Value format = settings.get("format");
  if (format.text == "csv") return ExportFormat::Style::csv;
  if (format.text == "jsonl") return ExportFormat::Style::jsonl;
  throw format.wrong("'{}' is no format; give csv or jsonl", printable(format.text));
}

void write_rows(pg::Connection& db, const ExportPlan& plan, const ExportFormat& format,
                StandardOutput& output) {
  std::string lines = format.header();
  for (const auto& [chain_id, condition] : plan.rows) {
    db.stream(format.query(condition), [&](const pg::Row& row) {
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
  const ExportFormat::Style style = style_in(invocation.settings);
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
    pg::Session(storage.database(), output.token()).run([&](pg::Connection& db) {
      try {
        query::begin_export(db, task);
        const ExportPlan plan = plan_export(db, invocation, task);
        for (const std::string& gap : plan.gaps) log::error("{}", gap);
        if (!plan.gaps.empty()) status = exit_incomplete;
        write_rows(db, plan, ExportFormat(db, *plan.table, style), output);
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
