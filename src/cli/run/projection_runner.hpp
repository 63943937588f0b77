#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"
#include "ethidx/pg/table_watch.hpp"
#include "ethidx/projection/worker.hpp"

namespace ethidx::cli {

/// Keeps a worker going for each projection of a chain's plan.
class ProjectionRunner {
 public:
  ProjectionRunner(ChainRun& run, const pg::Database& database)
      : run_(run),
        session_(database, run.group().token()),
        abi_watch_(database, {"abi_revision"}, run.chain().id) {}

  /// Stores the plan's projections, whose streams have those jobs, and starts and stops workers to suit.
  void apply(const ChainPlan& plan, const std::vector<sync::Job>& jobs, const chain::Tip& tip);

  /// An ABI that has come since may keep a file from some logs. Its projection is then rebuilt.
  void take_up_new_abis(bool is_last);

  /// Waits until each has caught up or can go no further, says which, and returns the exit status.
  int finish();

 private:
  struct Worker {
    BlockNumber last_block = 0;  ///< The last block that this run asks for.
    std::optional<projection::Outcome> outcome;
    std::jthread thread;
    std::jthread checker;  ///< For erc20 with a whole history.
  };

  void keep_checking_balances(const std::string& name, const std::stop_token& stop);
  /// Returns false if no endpoint could answer.
  bool check_balances(pg::Session& session, const std::string& name, bool is_routine);

  ChainRun& run_;
  pg::Session session_;
  pg::TableWatch abi_watch_;
  int64_t abi_revision_ = 0;
  std::vector<std::pair<projection::Definition, projection::IfTaken>> taken_;  ///< As they were last applied.
  contracts::PooledState background_state_{run_.endpoints(), contracts::PooledState::Effort::background};
  std::atomic<bool> last_round_ = false;
  std::map<std::string, projection::Definition> registered_;
  std::map<std::string, Worker> workers_;
  std::map<std::string, std::jthread> rebuilds_;  ///< They rebuild projections that are not in the plan.
};

/// Says where a projection stands that should have reached `last_block`, and returns the exit status.
int report_projection(const std::string& name, const projection::Outcome& outcome, BlockNumber last_block);

/// The stored one of that name, or from that folder.
projection::Definition named_projection(pg::Session& session, const std::string& word);

/// For the commands that change stored rows: brings the chain's stored projections into line with them.
void update_projections(Storage& storage, ChainId chain_id, const std::stop_token& stop);

}  // namespace ethidx::cli
