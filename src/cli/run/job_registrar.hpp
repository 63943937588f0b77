#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"
#include "handle_resolver.hpp"
#include "stream_starts.hpp"

namespace ethidx::cli {

/// Of the further stream that an erc20 projection of this one needs, if it needs one.
std::optional<Filter> deposits_filter(const ChainPlan& plan, const StreamRequest& request);

/// Turns a plan's streams into jobs: it resolves their ranges, and stores the streams with their ABIs.
/// A relative range is resolved once, however often the plan is edited. It serves one thread at a time.
class JobRegistrar {
 public:
  JobRegistrar(ChainRun& run, pg::Database database)
      : run_(run), database_(std::move(database)), view_(run.endpoints(), run.group()) {}

  /// Nothing is stored if a range is wrong. `tip` is asked for if it is needed and not given.
  std::vector<sync::Job> jobs_for(const ChainPlan& plan, std::optional<chain::Tip> tip);

  /// A reorg may move a deployment that is not final to an earlier block. So `jobs_for` must look for it
  /// again after each reorg, and once it is final. This says whether that is due.
  bool has_start_to_confirm();

 private:
  struct Resolved {
    const StreamPlan* plan;
    BlockRange blocks;
    BlockNumber factory_from = 0;
    bool needs_deposits = false;
    std::optional<ResolvedHandle> handle;
  };

  struct UnconfirmedStart {
    SharedSet<Address> addresses;
    BlockNumber block = 0;
    BlockNumber earliest = 0;  ///< The blocks below were final when it was found, so it cannot move there.
    bool is_due = false;
    bool is_final = false;
  };

  void confirm_starts(const ChainPlan& plan);
  BlockRange resolve(const std::string& stream, const RangeRequest& range, std::optional<chain::Tip>& tip);
  BlockRange resolve_deployment(const ChainPlan& plan, const StreamPlan& stream,
                                std::optional<chain::Tip>& tip);
  std::optional<BlockNumber> find_factory_start(const ChainPlan& plan, const StreamRequest& request,
                                                std::optional<chain::Tip>& tip);
  contracts::Deployments deployments(const ChainPlan& plan);
  static void describe_factory(const Resolved& resolved);
  void add_jobs(pg::Connection& db, const Resolved& resolved, std::vector<sync::Job>& jobs);

  /// A session serves one thread, and the registrar is called from several in turn.
  [[nodiscard]] pg::Session session() const { return pg::Session(database_, run_.group().token()); }

  ChainRun& run_;
  pg::Database database_;
  endpoints::ChainView view_;
  std::map<std::pair<std::string, std::string>, BlockRange> resolved_;
  std::map<std::pair<std::string, std::string>, UnconfirmedStart> unconfirmed_starts_;  ///< Among them.
  pg::TableWatch changes_{database_, {"changes"}, run_.chain().id};
};

}  // namespace ethidx::cli
