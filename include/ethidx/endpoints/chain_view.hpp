#pragma once

#include "ethidx/endpoints/endpoint_service.hpp"

namespace ethidx::endpoints {

/// Single questions about the chain, put to whichever endpoint can answer.
class ChainView {
 public:
  ChainView(Endpoints& endpoints, const StopGroup& group)
      : endpoints_(endpoints), source_(endpoints.make_source()), group_(group) {}

  /// Of the endpoints that answer, the highest first. It waits a little for enough of them to hold a vote,
  /// and for one that has `needed`.
  std::vector<std::pair<RpcId, Position>> positions(std::optional<BlockNumber> needed);

  /// Nothing if no endpoint holds them.
  std::optional<std::vector<BlockRef>> blocks(BlockRange heights);

  /// Puts `question` to one endpoint after another, until it returns true or each has had it. It sits out a
  /// rate limit, and throws an Error that names `subject` if none answers.
  void ask_each(std::string_view subject, const std::function<bool(EndpointAccess&)>& question);

  /// The height after `head` if there is no such block yet.
  BlockNumber first_block_since(int64_t unix_seconds, BlockNumber head);

 private:
  std::vector<std::pair<RpcId, Position>> await_positions(std::optional<BlockNumber> needed);
  /// Returns whether every endpoint that might serve was paused for its rate, in which case it has waited.
  bool sit_out_rate_limit();
  [[noreturn]] void fail_for_lack_of_endpoints() const;

  Endpoints& endpoints_;
  std::unique_ptr<ChainSource> source_;
  const StopGroup& group_;
  Duration sat_out_{};
};

}  // namespace ethidx::endpoints
