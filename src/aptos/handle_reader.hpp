#pragma once

#include "ethidx/aptos/handles.hpp"
#include "rest_client.hpp"

namespace ethidx::aptos {

/// An event as its handle lists it.
struct Listed {
  int64_t sequence_number = 0;
  BlockNumber version = 0;
};

/// The events of a handle on one endpoint, as of the moment at which its counter was read.
class HandleReader {
 public:
  /// Where the events that the node holds from some version on begin.
  struct Start {
    int64_t sequence_number = 0;  ///< The counter, if there is none.
    std::vector<Listed> page;     ///< From there on, as far as it has been read.
    bool follows_pruned = false;  ///< The event before is gone, so only `oldest()` bounds its version.
  };

  /// Reads the counter, from a node that has reached `version`.
  HandleReader(RestClient& client, EndpointAccess& endpoint, ChainId chain_id, const Handle& handle,
               BlockNumber version);

  [[nodiscard]] int64_t counter() const { return counter_; }
  /// The highest that any reply has given as the oldest version.
  [[nodiscard]] BlockNumber oldest() const { return oldest_; }

  /// It does not look below the sequence number `floor`.
  Start find(BlockNumber version, int64_t floor);
  /// At least one event, from `start`, which is below the counter.
  std::vector<Listed> page(int64_t start);

 private:
  struct Page {
    std::vector<Listed> events;
    std::optional<Refusal> refusal;  ///< One that a pruned start would explain.
  };

  Page try_page(int64_t start, int64_t limit);
  void confirm_edge(int64_t first_held, const Refusal& refusal);

  RestClient& client_;
  EndpointAccess& endpoint_;
  ChainId chain_id_;
  const Handle& handle_;
  int64_t counter_ = 0;
  BlockNumber oldest_ = 0;
  BlockNumber reach_ = 0;  ///< What each node that answers must have reached.
};

}  // namespace ethidx::aptos
