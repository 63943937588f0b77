#pragma once

#include <map>

#include "ethidx/base/guarded.hpp"
#include "ethidx/model/chain_source.hpp"

namespace ethidx::sync {

constexpr int64_t slices_per_task = 16;

/// How much a worker takes at once.
struct Slice {
  int64_t blocks = 1;
  int64_t blocks_per_request = 1;
  /// The searches leave out the filter's long lists, and their logs are filtered here.
  bool omits_lists = false;
};

/// Sizes the slices of one stream from how dense its blocks are and how fast each endpoint is, so that a
/// slice fits in memory and takes a few seconds, whether that is ten blocks or ten million.
class SliceSizer {
 public:
  struct Conditions {
    RpcId endpoint = 0;
    Verification level = Verification::checked;
    Limits limits;
    Duration latency{};
    int workers = 1;
    int64_t blocks_left = 0;
    bool above_finality = false;
    int sharers = 1;
    int64_t calls_left = INT64_MAX;
    int64_t filter_parts = 1;  ///< How many searches it takes to list all the filter's values.
    bool may_omit_lists = false;
    bool bisects = false;  ///< Its blocks are found by bisecting the state of accounts.

    /// Whether every block's header is read, so that a slice's calls grow with its blocks.
    [[nodiscard]] bool reads_each_block() const { return level != Verification::checked || above_finality; }
  };

  [[nodiscard]] Slice next_slice(const Conditions& conditions) const;
  /// `slice` has the blocks that were fetched, which may be fewer than were given. Returns whether it was far
  /// too small.
  bool observe(const Conditions& conditions, const Slice& slice, const Fetched& fetched, Duration elapsed);
  void shrink(const Conditions& conditions);

  /// For the planner: several of the largest slices.
  [[nodiscard]] int64_t task_blocks() const;
  /// Makes the next tasks larger, so that a long stretch which nobody serves takes few.
  void note_unserved(int64_t blocks);

 private:
  struct Density {
    double bytes_per_block = 0;
    double logs_per_block = 0;
  };

  struct State {
    std::map<Verification, Density> densities;
    std::optional<Density> without_lists;
    std::map<std::pair<RpcId, Verification>, int64_t> timely_blocks;
    std::map<RpcId, std::optional<int64_t>>
        last_ranges;  ///< The limits under which the last slices were made.
    int64_t largest_slice = 16;
  };

  static Slice cheapest_slice(const State& state, const Conditions& conditions);
  static Slice slice_for(const Conditions& conditions, const Density& density, int64_t timely_blocks);

  Guarded<State> state_;
};

}  // namespace ethidx::sync
