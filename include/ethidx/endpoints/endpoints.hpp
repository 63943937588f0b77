#pragma once

#include "ethidx/base/threads.hpp"
#include "ethidx/endpoints/quorum.hpp"

namespace ethidx::endpoints {

/// A chain's pool, with what it takes to ask it questions. It needs no database.
class Endpoints {
 public:
  Endpoints(Chain chain, SourceFactory make_source)
      : chain_(std::move(chain)), make_source_(std::move(make_source)) {}

  /// Keeps the pool's endpoints probed from now on, and reads the chain's block time from them. Returns
  /// whether it could. Call it before any other part is given the chain, so that all have the same depth of
  /// finality.
  bool start(StopGroup& group);
  void stop_probing() { prober_ = {}; }

  pool::Pool& pool() { return pool_; }
  [[nodiscard]] const Quorum& quorum() const { return quorum_; }
  [[nodiscard]] const Chain& chain() const { return chain_; }
  [[nodiscard]] std::unique_ptr<ChainSource> make_source() const { return make_source_(chain_); }

 private:
  Chain chain_;
  SourceFactory make_source_;
  pool::Pool pool_;
  Quorum quorum_{pool_, chain_, make_source_};
  std::jthread prober_;
};

}  // namespace ethidx::endpoints
