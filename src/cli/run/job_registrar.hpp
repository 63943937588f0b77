#pragma once

#include "chain_run.hpp"
#include "config_names.hpp"
#include "handle_resolver.hpp"

namespace ethidx::cli {

/// Of the further stream that an erc20 projection of this one needs, if it needs one.
std::optional<Filter> deposits_filter(const ChainPlan& plan, const StreamRequest& request);

/// The block from which a stream of `blocks` has its factory read.
BlockNumber factory_start(const StreamPlan& stream, BlockRange blocks,
                          const std::function<BlockRange(const RangeRequest&)>& resolve);

/// Turns a plan's streams into jobs: it resolves their ranges, and stores the streams with their ABIs.
/// A relative range is resolved once, however often the plan is edited. It serves one thread at a time.
class JobRegistrar {
 public:
  JobRegistrar(ChainRun& run, pg::Database database)
      : run_(run), database_(std::move(database)), view_(run.endpoints(), run.group()) {}

  /// Nothing is stored if a range is wrong. `tip` is asked for if it is needed and not given.
  std::vector<sync::Job> jobs_for(const ChainPlan& plan, std::optional<chain::Tip> tip);

 private:
  struct Resolved {
    const StreamPlan* plan;
    BlockRange blocks;
    BlockNumber factory_from = 0;
    bool needs_deposits = false;
    std::optional<ResolvedHandle> handle;
  };

  BlockRange resolve(const std::string& stream, const RangeRequest& range, std::optional<chain::Tip>& tip);
  static void describe_factory(const Resolved& resolved);
  void add_jobs(pg::Connection& db, const Resolved& resolved, std::vector<sync::Job>& jobs);

  /// A session serves one thread, and the registrar is called from several in turn.
  [[nodiscard]] pg::Session session() const { return pg::Session(database_, run_.group().token()); }

  ChainRun& run_;
  pg::Database database_;
  endpoints::ChainView view_;
  std::map<std::pair<std::string, std::string>, BlockRange> resolved_;
};

}  // namespace ethidx::cli
