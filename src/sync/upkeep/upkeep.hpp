#pragma once

#include "ethidx/base/heartbeat.hpp"
#include "ethidx/base/notifier.hpp"
#include "ethidx/store/write/indexes.hpp"
#include "execute/dispatcher.hpp"

namespace ethidx::sync {

/// As `StopGroup::repeat`, with a heartbeat, so that a follower notices when `work` does not return.
std::jthread watched_loop(StopGroup& group, std::string part, Heartbeat::Kind kind, Duration interval,
                          std::function<void()> work);

/// What goes on beside the fetching: reading factories' announcements, learning about contracts, decoding
/// rows again and building indexes. Each has a thread, since any of them may take long.
class Upkeep {
 public:
  Upkeep(Run& run, Dispatcher& dispatcher, bool follows);
  ~Upkeep();
  Upkeep(const Upkeep&) = delete;
  Upkeep& operator=(const Upkeep&) = delete;

  /// Ends the threads, learns what is left of the contracts, decodes what is left and builds every index.
  void finish();
  /// Builds the indexes that are due now, and not at the next turn.
  void hurry() { hurried_.notify(); }

 private:
  void read_factories(const std::stop_token& stop);
  [[nodiscard]] contracts::RunState run_state() const;
  void build_indexes(bool follows);

  Run& run_;
  Dispatcher& dispatcher_;
  store::IndexKeeper indexes_{run_.database, run_.chain(), run_.group.token()};
  pg::TableWatch index_watch_{run_.database, {"coverage", "parameter_indexes"}, run_.chain().id};
  bool has_indexes_to_build_ = false;
  Notifier hurried_;
  contracts::ContractKeeper contracts_{run_.database,          run_.endpoints,
                                       run_.options.contracts, [this] { return run_state(); },
                                       run_.board.is_surveyed, run_.group};
  std::vector<std::jthread> threads_;
};

}  // namespace ethidx::sync
