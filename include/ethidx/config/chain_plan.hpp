#pragma once

#include "ethidx/config/fetch_settings.hpp"
#include "ethidx/config/output_request.hpp"
#include "ethidx/config/projection_request.hpp"
#include "ethidx/config/range_request.hpp"
#include "ethidx/config/stream_request.hpp"
#include "ethidx/sync/follow.hpp"

namespace ethidx::config {

struct StreamPlan {
  StreamRequest request;
  RangeRequest range;
  std::optional<RangeRequest> factory_range;  ///< If the factory's `from` is a block or a date.
  bool may_be_edited = false;      ///< A section of the config file keeps its name when its filter changes.
  bool only_new_children = false;  ///< The factory is read from where the stream starts.
};

/// What a run is to do on one chain, checked as far as it can be without the chain.
struct ChainPlan {
  [[nodiscard]] bool follows() const;
  /// Whether a run of this plan can switch to the other plan without a restart.
  [[nodiscard]] bool runs_like(const ChainPlan& other) const;

  Invocation invocation;
  std::optional<Chain> chain;  ///< Empty if the endpoints are to tell the chain.
  FetchSettings fetching;
  sync::FollowOptions following;
  std::vector<StreamPlan> streams;
  std::vector<ProjectionRequest> projections;
  bool is_dev = false;  ///< Rows of blocks that the chain has left are dropped without asking.
  contracts::ContractOptions contracts;
  OutputRequest outputs;
};

/// By chain id, or 0 for a chain that is not named.
using ChainPlans = std::map<ChainId, std::shared_ptr<const ChainPlan>>;

ChainPlans read_plans(const Invocation& invocation);

}  // namespace ethidx::config
