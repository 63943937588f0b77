#pragma once
#include "ethidx/base/notifier.hpp"
#include "ethidx/chain/following.hpp"

namespace ethidx::chain {

/// What an endpoint last said of its head.
struct HeadReport {
  RpcId endpoint = 0;
  BlockRef head;
  /// These two were read before the head, so they are its ancestors.
  std::optional<BlockNumber> finalized;
  std::optional<BlockNumber> safe;
  Instant seen_at;
  Instant moved_at = Instant::min();  ///< When it last had another head than before.
  bool answers = true;
  Duration rest{};  ///< How long after `seen_at` it is not polled, since no news is due.
  /// When it last had a newer head that was not worth a report. Only a follower of a tag leaves any out.
  Instant rose_at = Instant::min();
  bool skips_blocks = false;  ///< So the hashes of the blocks between its reports are not needed.
};

/// Polls each endpoint for its head, on a thread of its own so that none waits for another. One leads and is
/// polled at the chain's pace; the others less often. None is polled before news is due. An announcement over
/// a WebSocket prompts a poll.
class HeadWatch {
 public:
  HeadWatch(const Following& following, BlockTag tag) : following_(following), tag_(tag) {}
  ~HeadWatch();
  HeadWatch(const HeadWatch&) = delete;
  HeadWatch& operator=(const HeadWatch&) = delete;

  /// Starts and ends threads as endpoints come and go. Returns whether each that may answer has been asked.
  bool update_threads();
  /// Of the endpoints that answer, the highest first.
  [[nodiscard]] std::vector<HeadReport> reports() const;

  /// `lead` was the first to show the block `head`.
  void follow(RpcId lead, BlockNumber head, Duration block_time);
  /// Polls every endpoint now.
  void ask_all();

  Notifier news;

 private:
  struct State {
    std::map<RpcId, HeadReport> reports;
    std::optional<RpcId> lead;
    BlockNumber head = 0;
    Duration block_time = 1s;
    BlockNumber announced = -1;
    Instant announced_at;
    Instant asked_all_at;
  };

  void poll(RpcId id, const std::stop_token& stop);
  void post(HeadReport seen);
  [[nodiscard]] Duration between_tag_reads(const HeadReport& seen) const;
  void await_turn(RpcId id, Instant polled_at, Instant rests_until, const std::stop_token& stop) const;
  void listen(const pool::Endpoint& endpoint, const std::stop_token& stop);

  const Following& following_;
  BlockTag tag_;
  Instant began_ = Clock::now();
  Guarded<State> state_;
  Notifier prompt_;
  std::map<RpcId, std::jthread> threads_;
};

}  // namespace ethidx::chain
