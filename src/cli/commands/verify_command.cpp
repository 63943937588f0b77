#include "commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/config/config_watch.hpp"
#include "ethidx/config/range_request.hpp"
#include "ethidx/sync/audit.hpp"
#include "run/chain_run.hpp"
#include "run/projection_runner.hpp"

namespace ethidx::cli {
namespace {

/// With no endpoint named to tell the chain, the only stored one is meant.
Chain chain_to_verify(const Invocation& invocation, const FetchSettings& settings, Storage& storage) {
  const std::vector<Chain> stored = storage.chains(invocation.settings);
  Chain chain = stored.size() == 1 && settings.named.lists.empty()
                    ? stored.front()
                    : find_chain(invocation.settings, settings.named, stored, storage.session());
  if (!family_of(chain.id).has_proofs)
    throw UsageError(
        "an Aptos node has no receipts to compare with; to fetch versions again, use `ethidx drop`");
  if (std::ranges::find(stored, chain.id, &Chain::id) != stored.end()) return chain;
  throw UsageError("nothing is stored for {} (chain {}); check --chain and --rpc", chain.name, chain.id);
}

int report(ChainId chain_id, const datasets::Findings& findings, BlockRange blocks, bool repaired) {
  if (findings.compared_logs > 0 || findings.compared_rows.empty()) {
    fmt::print("Compared {} with {} proved by receipts.\n", counted(findings.compared.block_count(), "block"),
               counted(findings.compared_logs, "log"));
  }
  for (const auto& [task, rows] : findings.compared_rows) {
    fmt::print("Compared the stored {} with {} fetched again.\n", to_string(task),
               counted(rows, store::dataset_of(chain_id, task).table.row_noun));
  }
  if (findings.faulty.empty()) {
    if (!findings.compared.empty() && findings.not_stored.empty())
      fmt::print("No row is missing, extra or altered.\n");
  } else {
    fmt::print("{} {} missing, {} extra and {} altered rows, in blocks {}.\n",
               repaired ? "Repaired" : "Found", with_commas(findings.missing), with_commas(findings.extra),
               with_commas(findings.altered), to_string(findings.faulty));
  }
  RangeSet unchecked{blocks};
  unchecked.remove(findings.compared);
  unchecked.remove(findings.removed);
  if (!findings.removed.empty())
    fmt::print("Passed over blocks {}, which were removed.\n", to_string(findings.removed));
  const bool is_wrong = !repaired && !findings.faulty.empty();
  if (is_wrong) log::error("blocks {} are wrong; add --repair to mend them", to_string(findings.faulty));
  if (!findings.not_stored.empty())
    log::error("blocks {} are not stored; index them first", to_string(findings.not_stored));
  if (!unchecked.empty())
    log::error("blocks {} could not be compared; name an endpoint that has their receipts{}",
               to_string(unchecked),
               findings.compared_rows.empty() ? "" : ", and any traces that are stored");
  return is_wrong || !findings.not_stored.empty() || !unchecked.empty() ? exit_incomplete : exit_done;
}

}  // namespace

int verify_command(const Invocation& invocation, const std::stop_token& stop) {
  const RangeRequest range(invocation.streams.size() == 1 ? invocation.streams.front() : invocation.settings,
                           RangeRequest::End::required);
  const FetchSettings settings(invocation.settings);
  const bool repair = invocation.settings.has("repair");
  Storage storage(invocation.settings, Storage::IfAbsent::fail, stop);
  storage.require_migrated();

  ChainRun chain_run(settings, watched_endpoints(invocation, settings), storage.database(),
                     chain_to_verify(invocation, settings, storage), ChainRun::Unnamed::stored, stop);
  const chain::Tip tip = chain_run.canonical().survey(range.fixed_end());
  const BlockRange blocks = range.resolve(chain_run.view(), tip);
  datasets::Findings findings;
  chain_run.execute(tip, [&](sync::Run& run) { findings = sync::audit(run, blocks, repair); });
  const int status = report(chain_run.chain().id, findings, blocks, repair);
  if (repair) update_projections(storage, chain_run.chain().id, stop);
  // The rest of the database may be of a fork that the chain has left.
  if (status == exit_done) chain_run.canonical().require_final_blocks(tip.head);
  return status;
}

}  // namespace ethidx::cli
