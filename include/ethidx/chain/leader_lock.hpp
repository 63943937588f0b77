#pragma once

#include <atomic>

#include "ethidx/base/notifier.hpp"
#include "ethidx/base/threads.hpp"
#include "ethidx/model/chain.hpp"
#include "ethidx/pg/database.hpp"
#include "ethidx/pg/locks.hpp"

namespace ethidx::chain {

/// The right to be a chain's one follower. It is taken as soon as it is free, and while it is held the
/// follower's state is renewed in `chains` every second.
class LeaderLock {
 public:
  LeaderLock(const pg::Database& database, const Chain& chain, StopGroup& group);
  /// Leaves the state `stopped`, or `forked`.
  ~LeaderLock();
  LeaderLock(const LeaderLock&) = delete;
  LeaderLock& operator=(const LeaderLock&) = delete;

  [[nodiscard]] bool is_held() const { return is_held_; }
  /// Waits as a standby if another has it.
  void await(const StopGroup& group);

  /// An empty reason ends a stall. A stall is logged when it begins and ends, and now and then between.
  void report_stall(std::string reason);
  void report_end(std::string_view state, std::string reason);

 private:
  struct Report {
    std::string_view state;
    std::string reason;
  };

  void renew();

  Chain chain_;
  std::stop_source abandon_;
  pg::Session session_;
  pg::SessionLock lock_;
  std::atomic<bool> is_held_ = false;
  Guarded<Report> report_{{"following"}};
  Report end_{"stopped"};
  Instant next_warning_;
  Notifier news_;
  std::jthread thread_;
};

}  // namespace ethidx::chain
