#include "chain_indexer.hpp"

#include <utility>

#include "backfill_run.hpp"
#include "commands/commands.hpp"
#include "ethidx/base/log.hpp"
#include "ethidx/base/log_subject.hpp"
#include "ethidx/base/text.hpp"
#include "ethidx/store/coordination/following.hpp"
#include "ethidx/sync/service_trial.hpp"
#include "fork_remedy.hpp"

namespace ethidx::cli {
namespace {

constexpr auto plan_check_interval = 100ms;

bool is_lower(const chain::Tip& one, const chain::Tip& other) {
  return one.head < other.head;
}

/// The highest block needed, if no range depends on the head.
std::optional<BlockNumber> fixed_end(const ChainPlan& plan) {
  BlockNumber last = 0;
  for (const StreamPlan& stream : plan.streams) {
    const std::optional<BlockNumber> end = stream.range.fixed_end();
    if (!end) return std::nullopt;
    last = std::max(last, *end);
  }
  return last;
}

}  // namespace

ChainIndexer::ChainIndexer(std::shared_ptr<const ChainPlan> plan, pg::Database database, Broker* broker,
                           std::string subject, Notifier& ended, const std::stop_token& stop)
    : database_(std::move(database)), broker_(broker), plan_(std::move(plan)), group_(stop) {
  thread_ = group_.spawn([this, &ended, subject = std::move(subject)](const std::stop_token& own) {
    log::subject() = subject;
    int status = exit_failure;
    try {
      status = run(own);
    } catch (const Cancelled&) {
      if (own.stop_requested()) throw;
    } catch (const std::exception& failure) {
      status = status_after(failure);
    }
    *status_.lock() = status;
    ended.notify();
  });
}

int ChainIndexer::run(const std::stop_token& stop) {
  const auto first = plan();
  pg::Session session(database_, stop);
  const Chain chain = find_chain(first->invocation.settings, first->fetching.named, {}, session);
  // A follower that has lost the leader's lock starts again, as a standby.
  while (!stop.stop_requested()) {
    try {
      if (const std::optional<int> status = run_once(chain, stop)) return *status;
    } catch (const chain::HeadRemoved& removal) {
      log::warning("{}; starting again from what is stored", removal.what());
    } catch (const chain::DeepFork& fork) {
      if (plan()->is_dev) {
        drop_forked_blocks(session, fork);
        continue;
      }
      const std::string advice = with_drop_command(fork, plan()->invocation).what();
      session.run([&](pg::Connection& db) { store::note_fork(db, chain.id, advice); });
      throw with_drop_command(fork, plan()->invocation);
    }
  }
  throw Cancelled();
}

std::optional<int> ChainIndexer::run_once(const Chain& chain, const std::stop_token& stop) {
  const auto first = plan();
  ChainRun chain_run(
      first->fetching, [this] { return plan()->fetching.named.lists; }, database_, chain,
      ChainRun::Unnamed::built_in, stop);
  chain_run.use_broker(broker_);
  chain_run.learn_about_contracts(first->contracts);
  try {
    if (!first->follows()) return backfill(chain_run);
    follow(chain_run);
    return std::nullopt;
  } catch (const Cancelled&) {
    chain_run.group().rethrow_failure();
    throw;
  }
}

std::jthread ChainIndexer::post_jobs(ChainRun& chain_run, JobRegistrar& registrar,
                                     ProjectionRunner& projections, OutputRunner& outputs,
                                     const chain::Tip& tip) {
  std::shared_ptr<const ChainPlan> posted = plan();
  chain_run.board().post(registrar.jobs_for(*posted, tip));
  projections.apply(*posted, chain_run.board().jobs(), tip);
  outputs.apply(*posted, chain_run.board().jobs(), tip);
  return chain_run.group().repeat(plan_check_interval, [&, tip, posted, complaint = std::string()]() mutable {
    const std::shared_ptr<const ChainPlan> fresh = plan();
    const char* kept = "projections";
    try {
      projections.take_up_new_abis(false);
      if (fresh == posted && !registrar.has_start_to_confirm()) return;
      kept = "streams";
      const std::unique_lock paused = outputs.pause_removal();
      if (chain_run.board().post(registrar.jobs_for(*fresh, std::nullopt)))
        describe_jobs(chain_run.board().jobs());
      kept = "projections";
      const chain::Tip now = std::max(tip, chain_run.canonical().tip(), is_lower);
      projections.apply(*fresh, chain_run.board().jobs(), now);
      kept = "webhooks";
      outputs.apply(*fresh, chain_run.board().jobs(), now);
      posted = fresh;
    } catch (const UsageError& error) {
      log::warning("keeping the {} as they are: {}", kept, error.what());
      posted = fresh;
    } catch (const Error& error) {
      if (std::exchange(complaint, error.what()).empty())
        log::warning("the edited streams must wait: {}", error.what());
    }
  });
}

int ChainIndexer::backfill(ChainRun& chain_run) {
  const chain::Tip tip = chain_run.canonical().survey(fixed_end(*plan()));
  // This comes before the ranges are checked: a range may be past the head only because the chain was reset.
  if (family_of(chain_run.chain().id).has_forks) chain_run.canonical().require_final_blocks(tip.head);
  pg::Session(database_, chain_run.group().token()).run([&](pg::Connection& db) {
    store::forget_fork(db, chain_run.chain().id);
  });
  JobRegistrar registrar(chain_run, database_);
  ProjectionRunner projections(chain_run, database_);
  OutputRunner outputs(chain_run);
  std::jthread posting = post_jobs(chain_run, registrar, projections, outputs, tip);
  const int fetched = run_backfill(plan()->invocation, chain_run, tip);
  posting = {};
  const int projected = projections.finish();
  const int handed_on = outputs.finish();
  return projected != exit_done ? projected : fetched != exit_done ? fetched : handed_on;
}

void ChainIndexer::follow(ChainRun& chain_run) {
  const sync::FollowOptions options = plan()->following;
  chain::LeaderLock leader(database_, chain_run.chain(), chain_run.group());
  try {
    chain::Tip tip =
        sync::await_tip(chain_run.endpoints(), chain_run.canonical(), leader, options, chain_run.group());
    JobRegistrar registrar(chain_run, database_);
    ProjectionRunner projections(chain_run, database_);
    OutputRunner outputs(chain_run);
    const std::jthread posting = post_jobs(chain_run, registrar, projections, outputs, tip);
    if (!leader.is_held()) {
      leader.await(chain_run.group());
      tip = sync::await_tip(chain_run.endpoints(), chain_run.canonical(), leader, options, chain_run.group());
    }
    chain_run.execute(tip, [&](sync::Run& run) {
      describe_jobs(run.board.jobs());
      sync::try_services(run);
      sync::follow(run, leader, options);
    });
  } catch (const chain::DeepFork& fork) {
    leader.report_end("forked", with_drop_command(fork, plan()->invocation).what());
    throw;
  } catch (const Error& failure) {
    leader.report_end("stopped", failure.what());
    throw;
  }
}

}  // namespace ethidx::cli
