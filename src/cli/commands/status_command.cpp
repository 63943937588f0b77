#include "commands.hpp"
#include "ethidx/config/chain_choice.hpp"
#include "ethidx/query/transactions.hpp"
#include "storage.hpp"
#include "terminal/status_report.hpp"

namespace ethidx::cli {
namespace {

StatusReport read_report(pg::Connection& db, std::optional<ChainId> chain) {
  StatusReport report;
  query::read_snapshot(db, [&] {
    report.status =
        query::read_status(db, std::make_shared<const query::Coverage>(query::read_coverage(db)), chain);
    for (const query::ChainStatus& one : report.status.chains)
      report.details[one.chain_id] = query::read_details(db, one.chain_id);
  });
  return report;
}

}  // namespace

int status_command(const Invocation& invocation, const std::stop_token& stop) {
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();
  // Only the flag narrows the report. A chain in the config file does not.
  std::optional<ChainId> chain;
  if (invocation.line.flags.contains("chain"))
    chain = config::chosen_chain(invocation.settings, storage.chains(Settings({}))).value().id;
  const StatusReport report =
      storage.session().run([&](pg::Connection& db) { return read_report(db, chain); });
  invocation.settings.has("json") ? print_status_json(report) : print_status_text(report);
  return exit_done;
}

}  // namespace ethidx::cli
