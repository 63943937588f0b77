#pragma once

#include "ethidx/base/notifier.hpp"
#include "ethidx/contracts/explorers.hpp"
#include "ethidx/contracts/pooled_state.hpp"
#include "ethidx/model/stream.hpp"
#include "ethidx/pg/database.hpp"

namespace ethidx::contracts {

struct ContractOptions {
  ExplorerSettings explorers;
  bool reads_metadata = false;

  bool operator==(const ContractOptions&) const = default;
};

/// A stream of events, with the blocks that a run wants of it.
struct WatchedStream {
  std::shared_ptr<const Stream> stream;
  RangeSet blocks;
};

/// Where a run stands.
struct RunState {
  std::vector<WatchedStream> streams;
  BlockNumber head = 0;
  BlockNumber finalized = -1;
  bool is_backfilling = false;
  bool spares_calls =
      false;  ///< Its backfill needs all the calls that the endpoints allow. The keeper sets it.
};

/// Learns about the contracts of a run's events, on threads of its own: their ABIs, and what tokens and pools
/// they are. Whatever it has not got to is left in the database for the next run.
class ContractKeeper {
 public:
  /// Any thread may call `run_state`.
  /// It keeps `is_surveying` true for as long as it reads new events.
  ContractKeeper(pg::Database database, endpoints::Endpoints& endpoints, const ContractOptions& options,
                 std::function<RunState()> run_state, std::atomic<bool>& is_surveying, StopGroup& group);

  /// For a bounded run that has stored its blocks. It waits for the metadata as long as the endpoints answer,
  /// and for the explorers a few seconds at most.
  void finish();

 private:
  class MetadataLoop;

  [[nodiscard]] RunState run_state() const;
  void keep_surveying(const std::stop_token& stop);
  void keep_finding_abis(const std::stop_token& stop);

  pg::Database database_;
  endpoints::Endpoints& endpoints_;
  ContractOptions options_;
  std::function<RunState()> run_state_;
  std::atomic<bool>& is_surveying_;
  PooledState state_{endpoints_, PooledState::Effort::background};
  Explorers explorers_{options_.explorers, endpoints_.chain().id};
  std::atomic<bool> is_ending_ = false;
  std::atomic<bool> is_all_surveyed_ = false;
  Notifier ending_;
  Notifier surveyed_;
  std::jthread surveyor_;
  std::jthread abi_finder_;
};

}  // namespace ethidx::contracts
