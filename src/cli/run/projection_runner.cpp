#include "projection_runner.hpp"

#include <utility>

#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/consumer/cursor.hpp"
#include "ethidx/contracts/balance_check.hpp"
#include "ethidx/projection/tokens.hpp"
#include "ethidx/store/catalog/abis.hpp"
#include "whole_history.hpp"

namespace ethidx::cli {
namespace {

constexpr auto between_balance_checks = 5min;
constexpr int64_t calls_of_a_check = 1000;

}  // namespace

void ProjectionRunner::apply(const ChainPlan& plan, const std::vector<sync::Job>& jobs,
                             const chain::Tip& tip) {
  std::set<std::string> checked;
  std::map<std::string, BlockNumber> last_blocks;
  abi_revision_ = session_.run(store::abi_revision);
  taken_.clear();
  for (const ProjectionRequest& request : plan.projections) {
    projection::Definition definition{request.name, run_.chain().id, request.source, request.files};
    BlockNumber last_block = 0;
    std::optional<BlockNumber> earlier_start;
    for (const sync::Job& job : jobs) {
      if (job.task != TaskCode::events || !request.streams.contains(job.stream->name)) continue;
      definition.first_blocks[job.stream->id] = session_.run([&](pg::Connection& db) {
        return consumer::first_block(db, job.stream->id, job.blocks.span().from);
      });
      if (const BlockNumber first = definition.first_blocks[job.stream->id]; first < job.blocks.span().from)
        earlier_start = first;
      last_block = std::max(last_block, job.blocks.span().to);
    }
    if (request.needs_whole_history && registered_[request.name] != definition) {
      contracts::Deployments deployments(run_.chain().id, background_state_, plan.contracts.explorers,
                                         session_.database(), session_.stop_token());
      require_whole_history(session_, deployments, {tip.head, tip.finalized}, definition);
    }
    if (earlier_start && registered_[request.name] != definition)
      log::info("the projection {} starts at {} {}, where an earlier run did", request.name,
                unit_of(definition.chain_id), *earlier_start);
    registered_[request.name] = definition;
    const std::string name = projection::register_projection(session_, definition, request.if_taken);
    last_blocks[name] = last_block;
    taken_.emplace_back(definition, request.if_taken);
    if (request.needs_whole_history && request.source == projection::erc20_source) checked.insert(name);
  }
  // All projections of one token standard share one table, so those that no run names any more must be kept
  // right too.
  for (const std::string& name : projection::update_token_projections(session_, run_.chain().id)) {
    if (last_blocks.contains(name)) continue;
    rebuilds_[name] = run_.group().spawn([this, name](const std::stop_token& stop) {
      const std::atomic<bool> last_round = true;
      projection::keep_up(session_.database(), name, nullptr, last_round, stop);
    });
  }
  std::erase_if(workers_, [&](const auto& entry) { return !last_blocks.contains(entry.first); });
  for (const auto& [name, last_block] : last_blocks) {
    Worker& worker = workers_[name];
    worker.last_block = last_block;
    if (worker.thread.joinable()) continue;
    log::info("applying the projection {}", name);
    worker.thread = run_.group().spawn([this, &worker, own = name](const std::stop_token& stop) {
      worker.outcome = projection::keep_up(session_.database(), own, &run_.state(), last_round_, stop);
    });
    if (checked.contains(name))
      worker.checker = run_.group().spawn(
          [this, own = name](const std::stop_token& stop) { keep_checking_balances(own, stop); });
  }
}

void ProjectionRunner::take_up_new_abis(bool is_last) {
  if (taken_.empty() || !(abi_watch_.take_change() || is_last)) return;
  const int64_t revision = session_.run(store::abi_revision);
  if (std::exchange(abi_revision_, revision) == revision) return;
  for (const auto& [definition, if_taken] : taken_)
    projection::register_projection(session_, definition, if_taken);
}

bool ProjectionRunner::check_balances(pg::Session& session, const std::string& name, bool is_routine) {
  const auto has_calls_to_spare = [](const pool::Endpoint& one) {
    return one.traffic->lock()->calls_left() > calls_of_a_check;
  };
  if (std::ranges::none_of(run_.endpoints().pool().snapshot(), has_calls_to_spare)) return false;
  try {
    contracts::check_balances(session, background_state_, run_.chain().id, name, is_routine);
    return true;
  } catch (const Unanswered& failure) {
    log::write(is_routine ? log::Level::debug : log::Level::info,
               fmt::format("the balances of {} were not compared with balanceOf: {}", name, failure.what()));
  } catch (const pg::DatabaseError& error) {
    log::debug("the balances of {} could not be read, as while their table is replaced: {}", name,
               error.what());
  }
  return false;
}

void ProjectionRunner::keep_checking_balances(const std::string& name, const std::stop_token& stop) {
  pg::Session session(session_.database(), stop);
  pg::TableWatch watch(session_.database(), {"coverage"}, run_.chain().id);
  // The first checks come soon, for a developer who is watching.
  for (int checks = 0; sleep_for(backoff(3s, checks, between_balance_checks), stop); ++checks) {
    if (watch.take_change()) check_balances(session, name, true);
  }
}

int ProjectionRunner::finish() {
  take_up_new_abis(true);
  last_round_ = true;
  for (auto& [name, thread] : rebuilds_) thread.join();
  run_.group().check();
  std::set<int> statuses{exit_done};
  for (auto& [name, worker] : workers_) {
    worker.thread.join();
    run_.group().check();
    const int status = report_projection(name, worker.outcome.value(), worker.last_block);
    statuses.insert(status);
    if (status != exit_done) continue;
    if (worker.checker.joinable()) {
      worker.checker = {};
      check_balances(session_, name, false);
    }
    auto tables =
        session_.run([&, &own = name](pg::Connection& db) { return projection::table_names(db, own); });
    std::erase_if(tables, [](const std::string& table) {
      return std::ranges::any_of(projection::token_standards, [&](const projection::TokenStandard& one) {
        return table.starts_with(fmt::format("{}_projection_", one.source));
      });
    });
    fmt::print("  Its state is in {}.\n", join(tables, ", "));
  }
  return statuses.contains(exit_failure) ? exit_failure : *statuses.rbegin();
}

int report_projection(const std::string& name, const projection::Outcome& outcome, BlockNumber last_block) {
  const std::string place = fmt::format("{} {}", outcome.unit, outcome.applied);
  if (!outcome.failed && !outcome.rebuilding && outcome.applied >= std::min(last_block, outcome.goal)) {
    fmt::print("Projection {}: at {}, after {}.\n", name, place, counted(outcome.events, "event"));
    if (last_block >= 0 && outcome.applied > last_block)
      fmt::print("  That is past this run's end, {}, since an earlier run went further.\n", last_block);
    std::fflush(stdout);
    return exit_done;
  }
  log::error("the projection {} is at {}{}: {}{}", name, place,
             outcome.rebuilding ? " of its rebuild, so readers still see the old state" : "", outcome.reason,
             outcome.failed ? "; mend that and run it again" : "");
  return outcome.failed ? exit_failure : exit_incomplete;
}

void update_projections(Storage& storage, ChainId chain_id, const std::stop_token& stop) {
  const std::atomic<bool> last_round = true;
  for (const std::string& name :
       storage.session().run([&](pg::Connection& db) { return projection::stored_names(db, chain_id); }))
    report_projection(name, projection::keep_up(storage.database(), name, nullptr, last_round, stop), -1);
}

}  // namespace ethidx::cli
