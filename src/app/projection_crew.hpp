#pragma once

#include "chain_plan.hpp"
#include "ethidx/projection/worker.hpp"

namespace ethidx::app {

/// Keeps a worker going for each projection of a chain's plan.
class ProjectionCrew {
 public:
  ProjectionCrew(ChainRun& run, const pg::Database& database)
      : run_(run), session_(database, run.group().token()), view_(run.endpoints(), run.group()) {}

  /// Stores the plan's projections, whose streams have those jobs, and starts and stops workers to suit.
  void carry_out(const ChainPlan& plan, const std::vector<sync::Job>& jobs);

  /// Waits until each has caught up or can go no further, says which, and returns the exit status.
  int finish();

 private:
  struct Member {
    BlockNumber last_block = 0;  ///< That this run asks for.
    std::optional<projection::Outcome> outcome;
    std::jthread thread;
  };

  ChainRun& run_;
  pg::Session session_;
  endpoints::ChainView view_;
  std::atomic<bool> last_round_ = false;
  std::map<std::string, projection::Definition> admitted_;
  std::map<std::string, Member> members_;
  std::map<std::string, std::jthread> rebuilds_;  ///< Of projections that the plan does not have.
};

/// Says where a projection stands that should have reached `last_block`, and returns the exit status.
int report_projection(const std::string& name, const projection::Outcome& outcome, BlockNumber last_block);

/// The stored one of that name, or from that folder.
projection::Definition named_projection(pg::Session& session, const std::string& word);

/// For the commands that change stored rows: brings the chain's stored projections into line with them.
void settle_projections(Storage& storage, ChainId chain_id, const std::stop_token& stop);

}  // namespace ethidx::app
